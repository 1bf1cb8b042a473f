# The real-time kernel. Each C file in programs/ becomes a program, for RT_PROGRAM(its_name).

STACK_SIZE := 16K

rt_dir   := $(patsubst -L%,%,$(firstword $(call sdk,--libs-only-L)))/rt
programs := $(basename $(wildcard programs/*.c))

program_cflags = $(filter-out $(call sdk,--variable=no_fpu),$(sdk_cflags)) \
	$(if $(filter x86,$(ARCH)),-mcmodel=kernel)

$(NAME).elf: $(programs:=-image.o) $(rt_dir)/rt-kernel.o

$(programs:=.o): %.o: %.c Makefile rt.mk
	$(CC) $(CFLAGS) $(program_cflags) -ffile-prefix-map="$(CURDIR)"=. -MMD -MP -c $< -o $@

$(programs:=.elf): %.elf: %.o $(rt_dir)/rt-program.o
	$(CC) $^ -static -no-pie -nostdlib -T $(rt_dir)/program.lds -o $@ \
		-Wl,--gc-sections,--build-id=none,-znoexecstack,-zmax-page-size=4096 \
		-Wl,--defsym=stack_size=$(STACK_SIZE)

$(programs:=-image.o): %-image.o: %.elf
	$(OBJCOPY) -O binary $< $*.bin
	$(CC) $(sdk_cflags) -DNAME=rt_program_$(subst -,_,$(notdir $*)) -DIMAGE='"$*.bin"' \
		-c $(rt_dir)/image.S -o $@

.PHONY: clean-programs
clean: clean-programs
clean-programs:
	rm -f programs/*.o programs/*.d programs/*.elf programs/*.bin

-include $(programs:=.d)
