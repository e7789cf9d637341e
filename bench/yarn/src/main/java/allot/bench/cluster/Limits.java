package allot.bench.cluster;

/** A queue's guarantee and maximum, as amounts. */
public record Limits(Size capacity, Size max) {}
