# Builds the emulated driver and a host library for each kernel file into OUT. See scripts/build-emulator.
FLAGS := -std=c++17 -O2 -march=native -fPIC -shared -fno-strict-aliasing -Wall -Wno-unknown-pragmas
CHECKS := -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error
MODULES := $(patsubst ../kernels/%.cu,$(OUT)/kernels/%.so,$(wildcard ../kernels/*.cu))

all: $(OUT)/libcuda.so $(MODULES)

$(OUT)/libcuda.so: driver.cpp machine.cpp machine.h memory.h fiber.h Makefile
	$(CXX) $(FLAGS) -fno-semantic-interposition -Wl,-soname,libcuda.so -o $@ driver.cpp machine.cpp -ldl

# The kernels of a file are the entries of its PTX.
$(OUT)/kernels/%.so: ../kernels/%.cu ../generated/%.ptx Makefile | $(OUT)/libcuda.so
	{ echo '#include "$<"'; sed -n 's/^\.visible \.entry \([A-Za-z0-9_]*\).*/EMULATE(\1)/p' ../generated/$*.ptx; } >$(@:.so=.cpp)
	$(CXX) $(FLAGS) $(CHECKS) -fvisibility=hidden -I. -include language.h -MMD -MP -o $@ $(@:.so=.cpp) -L$(OUT) -lcuda

-include $(MODULES:.so=.d)
