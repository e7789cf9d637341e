package allot.bench.speed;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.Stream;

/**
 * Measures YARN on each shape in a folder, and prints a line of JSON for each: the best of its
 * windows. One JVM serves all, so that what it has compiled is kept.
 */
public final class Speed {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final long SECOND = 1_000_000_000;

  /** The compiler needs about 25 s at first, and much less for each further shape. */
  private static final long FIRST_WARM_UP = 25 * SECOND;

  private static final long WARM_UP = 5 * SECOND;
  private static final long WINDOW = 3 * SECOND;
  private static final int WINDOWS = 4;

  private record Window(long placements, long reservations, long preemptions, double seconds) {
    double rate() {
      return placements / seconds;
    }
  }

  private Speed() {}

  /** The third argument is the folder. */
  public static void main(String[] args) throws IOException {
    File[] files = new File(args[2]).listFiles();
    Arrays.sort(files);
    for (File file : files) {
      try (var churn = new Churn(JSON.readValue(file, Shape.class))) {
        run(churn, file == files[0] ? FIRST_WARM_UP : WARM_UP);
        var windows = Stream.generate(() -> run(churn, WINDOW)).limit(WINDOWS);
        Window best = windows.max(Comparator.comparingDouble(Window::rate)).orElseThrow();
        System.out.println(JSON.writeValueAsString(best));
      }
      System.gc();
    }
  }

  private static Window run(Churn churn, long nanos) {
    churn.placements = 0;
    churn.reservations = 0;
    churn.preemptions = 0;
    long busy = churn.busyNanos();
    for (long began = System.nanoTime(); System.nanoTime() - began < nanos; ) {
      churn.step();
    }
    double seconds = (double) (churn.busyNanos() - busy) / SECOND;
    return new Window(churn.placements, churn.reservations, churn.preemptions, seconds);
  }
}
