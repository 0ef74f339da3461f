// Answers "CASE REUSE BUDGET" with the mean seconds for cereal to encode and
// decode that case, and a tally of what was decoded. The cases are those of cases.go.
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <sstream>

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/vector.hpp>

struct Settings {
  std::string name;
  int64_t steps, seed;
  double dt, tol, limit;
  int32_t rank;
  bool verbose;
  template <class A> void serialize(A &a) { a(name, steps, seed, dt, tol, limit, rank, verbose); }
};

struct Record {
  int64_t id;
  std::string name;
  std::array<double, 3> position;
  std::vector<int32_t> bonds;
  template <class A> void serialize(A &a) { a(id, name, position, bonds); }
};

struct Field {
  std::string name;
  std::vector<double> data;
  template <class A> void serialize(A &a) { a(name, data); }
};

// Reader reads memory without copying it, as KaMPIng does.
struct Reader : std::streambuf {
  void open(char *data, size_t n) { setg(data, data, data + n); }
};

// Writer keeps its memory from one message to the next.
struct Writer : std::streambuf {
  std::vector<char> data;
  size_t used = 0;
  std::streamsize xsputn(const char *s, std::streamsize n) override {
    if (used + n > data.size()) data.resize(2 * (used + n));
    std::memcpy(data.data() + used, s, n);
    used += n;
    return n;
  }
};

template <class T, class Tally> void answer(const T &value, bool reuse, double budget, Tally tally) {
  Writer writer;
  Reader reader;
  std::ostream out(&writer);
  std::istream in(&reader);
  double tallied = 0;
  auto once = [&] {
    T got{};
    if (reuse) {
      writer.used = 0;
      cereal::BinaryOutputArchive{out}(value);
      reader.open(writer.data.data(), writer.used);
      cereal::BinaryInputArchive{in}(got);
    } else {
      std::ostringstream stream;
      cereal::BinaryOutputArchive{stream}(value);
      std::string bytes = std::move(stream).str();
      Reader fresh;
      fresh.open(bytes.data(), bytes.size());
      std::istream source(&fresh);
      cereal::BinaryInputArchive{source}(got);
    }
    tallied = tally(got);
  };
  once();
  using clock = std::chrono::steady_clock;
  auto start = clock::now();
  double took = 0;
  long calls = 0;
  for (; calls == 0 || took < budget; took = std::chrono::duration<double>(clock::now() - start).count())
    for (long batch = calls / 4 + 1; batch > 0; batch--, calls++) once();
  std::printf("%.17g %.17g\n", took / calls, tallied);
  std::fflush(stdout);
}

int main() {
  Settings settings{"conjugate-gradients", 1000, 42, 0.01, 1e-8, 5, 3, true};
  std::unordered_map<std::string, double> table;
  for (int i = 0; i < 1000; i++) table["key" + std::to_string(i)] = i;
  std::vector<Record> records;
  std::vector<std::vector<int32_t>> lists;
  for (int i = 0; i < 10000; i++) {
    records.push_back({i, "record" + std::to_string(i), {1, 2, 3}, std::vector<int32_t>(i % 4, i)});
    lists.emplace_back(1 + i % 8, i);
  }
  Field field{"pressure", std::vector<double>(1000000, 1.5)};

  int which, reuse;
  for (double budget; std::cin >> which >> reuse >> budget;) switch (which) {
      case 0: answer(settings, reuse, budget, [](auto &v) { return v.steps + v.name.size(); }); break;
      case 1: answer(table, reuse, budget, [](auto &v) { return v.size() + v["key7"]; }); break;
      case 2: answer(records, reuse, budget, [](auto &v) { return v.size() + v.back().bonds[2]; }); break;
      case 3: answer(field, reuse, budget, [](auto &v) { return v.data.size() + v.data.back(); }); break;
      case 4: answer(lists, reuse, budget, [](auto &v) { return v.size() + v.back()[7]; }); break;
      default: return 1;
    }
}
