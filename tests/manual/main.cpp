// With kernels.hip, a program in two files.
bool greet_from_gpu();

int main() { return !greet_from_gpu(); }
