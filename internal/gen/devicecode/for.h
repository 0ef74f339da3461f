
KERNEL run(PARAMS) { each(NAMES); }
