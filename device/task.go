package device

type taskSet struct{}

func (*taskSet) wait() error { return nil }
