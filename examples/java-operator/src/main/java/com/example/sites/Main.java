package com.example.sites;

import io.javaoperatorsdk.operator.Operator;
import java.time.Duration;
import java.util.List;

/** An operator that keeps a ConfigMap for each Site. */
public final class Main {
  private Main() {}

  /** With {@code --bug}, an update replaces the ConfigMap. */
  public static void main(String[] arguments) {
    Page page = List.of(arguments).contains("--bug") ? new ReplacedPage() : new Page();
    Operator operator = new Operator();
    operator.register(new SiteReconciler(page));
    operator.installShutdownHook(Duration.ofSeconds(1));
    operator.start();
  }
}
