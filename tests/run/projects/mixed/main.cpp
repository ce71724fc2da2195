// The host's part, which g++ compiles. Its argument chooses what it does.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <string>
#include <unistd.h>

extern "C" int gathered(int *values, int i);

int main(int count, char **arguments) {
    std::string mode = count > 1 ? arguments[1] : "";
    if (mode == "again") execl(arguments[0], "second", "overrun", nullptr);
    int *numbers;
    cudaMalloc(&numbers, 4 * sizeof(int)); // expect: leak
    cudaMemset(numbers, 0, 4 * sizeof(int));
    printf("%s got %d\n", arguments[0], gathered(numbers, mode == "overrun" ? 4 : 3));
    if (mode == "overrun") return 0;
    if (mode == "crash") return *numbers;
    if (mode == "lacking") cudaIpcCloseMemHandle(numbers);
    cudaFree(numbers);
    return getenv("LD_PRELOAD") && *getenv("LD_PRELOAD") ? 9 : 0;
}
