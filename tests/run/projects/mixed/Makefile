# A static library of device code inside a shared one, and a program that g++ links by itself.
NVCC ?= nvcc
CUDA_HOME ?= /usr/local/cuda
FLAGS = --options-file flags.txt -Xcompiler -fPIC,-Wall

app: main.cpp libkernels.so
	g++ -g -I$(CUDA_HOME)/include $< -L. -lkernels -Wl,-rpath,'$$ORIGIN' -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib -lcudart_static -ldl -lrt -pthread -o $@

libkernels.so: kernels.o libparts.a
	$(NVCC) $(FLAGS) --shared kernels.o -L . -l parts -o $@

kernels.o: kernels.cu
	$(NVCC) $(FLAGS) -MMD -MP -x cu -c $< --output-file=$@

libparts.a: parts.cu
	$(NVCC) $(FLAGS) -lib $< -o $@
