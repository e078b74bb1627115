CXX := clang++-19
OUT := build

CPPFLAGS := -DNDEBUG -DEIGEN_DONT_VECTORIZE -nostdlibinc -nostdinc++ \
            $(addprefix -isystem third_party/,libstdcxx include sysroot)
CXXFLAGS := -std=c++20 -Wall -fno-crash-diagnostics
CXXFLAGS += -fprebuilt-module-path=$(OUT)

MODULES := workspace calibration filter history tracker
PCMS := $(MODULES:%=$(OUT)/%.pcm)

.PHONY: all clean
all: $(OUT)/main.o

$(OUT)/%.pcm: src/%.cppm | $(OUT)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) --precompile $< -o $@

$(OUT)/%.o: src/%.cc $(PCMS)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -c $< -o $@

# Who imports whom. A rule that names the PCMs also keeps make from deleting them.
$(filter-out $(OUT)/workspace.pcm,$(PCMS)): $(OUT)/workspace.pcm
$(OUT)/tracker.pcm: $(OUT)/filter.pcm $(OUT)/history.pcm

$(OUT):
	mkdir -p $@

clean:
	rm -rf $(OUT)
