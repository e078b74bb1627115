"""Ordinary uses of installed libraries. None was written with a bug in mind."""

from dataclasses import dataclass

LLVM_HEADERS = "/usr/lib/llvm-19/include"


@dataclass(frozen=True)
class Use:
    name: str
    headers: tuple[str, ...]
    body: str
    """The statements of a function that returns an int."""
    package: str = ""
    """The Debian packages of the library, with spaces between them. The standard library needs none."""
    search: str = ""
    """The folder of the headers, if a compiler does not look there by itself."""

    def flags(self) -> list[str]:
        return ["-idirafter", self.search] if self.search else []

    def includes(self) -> str:
        return "".join(f"#include <{header}>\n" for header in self.headers)


def use(name: str, headers: str, *statements: str, package: str = "", search: str = "") -> Use:
    return Use(name, tuple(headers.split()), "".join(f"  {statement}\n" for statement in statements), package, search)


USES = [
    use("any", "any string", 'std::any a = std::string("a");', "return int(std::any_cast<std::string>(a).size());"),
    use("atomic", "atomic memory", "auto n = std::make_shared<std::atomic<int>>(1);", "return n->fetch_add(1);"),
    use("bitset", "bitset string", "std::bitset<70> bits(5);", "return int(bits.flip().to_string().size());"),
    use(
        "chrono",
        "chrono",
        "auto span = std::chrono::steady_clock::now().time_since_epoch();",
        "return int(std::chrono::duration_cast<std::chrono::seconds>(span).count());",
    ),
    use("complex", "complex", "std::complex<double> z(1, 2);", "return int(std::abs(z * z));"),
    use("deque", "deque numeric", "std::deque<int> d{1, 2};", "return std::accumulate(d.begin(), d.end(), 0);"),
    use("filesystem", "filesystem", 'std::filesystem::path p("a/b.c");', "return int(p.stem().string().size());"),
    use("function", "functional", "std::function<int(int)> f = [](int x) { return x; };", "return std::bind(f, 1)();"),
    use("hash", "unordered_map string", "std::unordered_map<std::string, int> m;", 'return ++m["a"];'),
    use("list", "list", "std::list<int> l{2, 1};", "l.sort();", "return l.front();"),
    use("mutex", "mutex", "static std::mutex m;", "std::scoped_lock lock(m);", "return 0;"),
    use("optional", "optional string", 'std::optional<std::string> o = "a";', 'return int(o.value_or("").size());'),
    use("random", "random", "std::mt19937 engine(1);", "return std::uniform_int_distribution<int>(1, 6)(engine);"),
    use("set", "set tuple", "std::set<std::tuple<int, int>> s{{1, 2}};", "return std::get<0>(*s.begin());"),
    use("span", "span array", "std::array<int, 2> a{1, 2};", "return std::span<int>(a).last(1)[0];"),
    use("stream", "sstream", "std::ostringstream out;", "out << 1.5;", "return int(out.str().size());"),
    use("thread", "thread", "std::jthread worker([] {});", "return worker.joinable();"),
    use("unique", "memory vector", "std::vector<std::unique_ptr<int>> v;", "return *v.emplace_back(new int(1));"),
    use("valarray", "valarray", "std::valarray<int> v(1, 3);", "return (v * v).sum();"),
    use(
        "views",
        "ranges",
        "auto squares = std::views::iota(1, 5) | std::views::transform([](int i) { return i * i; });",
        "return *squares.begin();",
    ),
    use(
        "absl-map",
        "absl/container/inlined_vector.h",
        "absl::InlinedVector<int, 2> v{1, 2, 3};",
        "return v.back();",
        package="libabsl-dev",
    ),
    use(
        "boost-flat",
        "boost/container/flat_map.hpp",
        "boost::container::flat_map<int, int> m;",
        "return ++m[1];",
        package="libboost-dev",
    ),
    use(
        "boost-optional",
        "boost/optional.hpp",
        "boost::optional<int> o = 1;",
        "return o.map([](int i) { return i + 1; }).value();",
        package="libboost-dev",
    ),
    use(
        "boost-variant",
        "boost/variant2/variant.hpp",
        "boost::variant2::variant<int, char> v = 'a';",
        "return boost::variant2::visit([](auto x) { return int(x); }, v);",
        package="libboost-dev",
    ),
    use(
        "absl-hash",
        "absl/container/flat_hash_set.h",
        "absl::flat_hash_set<int> seen{1, 2};",
        "return seen.insert(3).second;",
        package="libabsl-dev",
    ),
    use(
        "absl-split",
        "absl/strings/str_split.h",
        "std::vector<std::string> parts = absl::StrSplit(\"a,b\", ',');",
        "return int(parts.size());",
        package="libabsl-dev",
    ),
    use(
        "absl-time",
        "absl/time/time.h",
        "return int(absl::ToChronoSeconds(absl::Minutes(2)).count());",
        package="libabsl-dev",
    ),
    use(
        "absl-span",
        "absl/types/span.h absl/algorithm/container.h",
        "int values[] = {2, 1};",
        "auto span = absl::MakeSpan(values);",
        "absl::c_sort(span);",
        "return span.front();",
        package="libabsl-dev",
    ),
    use(
        "json",
        "nlohmann/json.hpp",
        'return nlohmann::json::parse("[1]")[0].get<int>();',
        package="nlohmann-json3-dev",
    ),
    use(
        "range-v3",
        "range/v3/view/iota.hpp range/v3/view/take.hpp",
        "auto first = ranges::views::iota(1) | ranges::views::take(3);",
        "return *first.begin();",
        package="librange-v3-dev",
    ),
    use(
        "llvm-map",
        "llvm/ADT/DenseMap.h llvm/ADT/SmallVector.h",
        "llvm::DenseMap<int, llvm::SmallVector<int, 2>> m;",
        "return m[1].emplace_back(2);",
        package="llvm-19-dev",
        search=LLVM_HEADERS,
    ),
    use(
        "llvm-error",
        "llvm/Support/Error.h",
        "llvm::Expected<int> count = 1;",
        "return count ? *count : int(llvm::toString(count.takeError()).size());",
        package="llvm-19-dev",
        search=LLVM_HEADERS,
    ),
]
