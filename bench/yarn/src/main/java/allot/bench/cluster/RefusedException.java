package allot.bench.cluster;

/** A scheduler would not accept a configuration. */
public final class RefusedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public RefusedException(String message) {
    super(message);
  }
}
