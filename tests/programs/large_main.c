/* The frame of `main` is larger than any copy of the stack. */
enum {
    COUNT = 100000,
    ROUNDS = 2000,
};

static __attribute__((noinline)) long add_up(const volatile long *values)
{
    long sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += values[i];
    return sum;
}

int main(void)
{
    volatile long values[COUNT] = {0};
    long sum = 0;
    for (int round = 0; round < ROUNDS; round++)
        sum += add_up(values);
    return sum != 0;
}
