package allot.bench.differential;

import allot.bench.cluster.Allot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Runs seeded scenarios through both schedulers, and fails on a difference with no known cause. */
public final class Differential {
  private static final String UNEXPLAINED = "UNEXPLAINED";

  private Differential() {}

  /** Takes the allot program, a folder for the scenarios' files, and perhaps a range of seeds. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    var allot = new Allot(Path.of(arguments[0]));
    long first = arguments.length > 2 ? Long.parseLong(arguments[2]) : 1;
    long last = arguments.length > 3 ? Long.parseLong(arguments[3]) : first + 199;
    var tally = new TreeMap<String, Integer>();
    for (long seed = first; seed <= last; seed++) {
      Scenario scenario = Generator.scenario(seed);
      var run = new AllotRun(allot, scenario.xml(), Path.of(arguments[1], "seed-" + seed));
      tally.merge(verdict(seed, scenario, run), 1, Integer::sum);
    }
    System.out.println();
    tally.forEach((verdict, count) -> System.out.printf("%5d  %s%n", count, verdict));
    System.exit(tally.containsKey(UNEXPLAINED) ? 1 : 0);
  }

  /** A cause is named only if the gaps close when it is switched off. */
  private static String verdict(long seed, Scenario scenario, AllotRun allot)
      throws IOException, InterruptedException {
    List<Outcome.Gap> gaps = gaps(scenario, allot, Set.of());
    List<Set<Cause>> experiments = fewestFirst(scenario);
    // Known differences could cancel an unknown one, so this is tried even where there is no gap.
    List<Outcome.Gap> hidden = gaps(scenario, allot, experiments.get(experiments.size() - 1));
    if (!hidden.isEmpty()) {
      return report(seed, UNEXPLAINED, hidden);
    }
    if (gaps.isEmpty()) {
      return "agree";
    }
    for (Set<Cause> causes : experiments) {
      if (gaps(scenario, allot, causes).isEmpty()) {
        var descriptions = causes.stream().map(cause -> cause.description);
        return report(seed, descriptions.collect(Collectors.joining("; ")), gaps);
      }
    }
    throw new IllegalStateException("seed " + seed + " gave two results for one experiment");
  }

  private static String report(long seed, String verdict, List<Outcome.Gap> gaps) {
    System.out.printf("seed %d: %s%n", seed, verdict);
    gaps.forEach(gap -> System.out.println("    " + gap));
    return verdict;
  }

  private static List<Outcome.Gap> gaps(Scenario scenario, AllotRun allot, Set<Cause> switchedOff)
      throws IOException, InterruptedException {
    Scenario run = switchedOff.contains(Cause.PACKING) ? scenario.onOneNode() : scenario;
    return Outcome.gaps(run, YarnRun.outcome(run, switchedOff), allot.outcome(run, switchedOff));
  }

  /** Every combination of the causes that can be at work in the scenario. */
  private static List<Set<Cause>> fewestFirst(Scenario scenario) {
    var combinations = new ArrayList<Set<Cause>>();
    for (Cause cause : Cause.values()) {
      if (!cause.canAffect(scenario)) {
        continue;
      }
      for (Set<Cause> others : List.copyOf(combinations)) {
        var combination = EnumSet.of(cause);
        combination.addAll(others);
        combinations.add(combination);
      }
      combinations.add(EnumSet.of(cause));
    }
    combinations.sort(Comparator.comparingInt(Set::size));
    return combinations;
  }
}
