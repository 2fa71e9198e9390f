package com.example.sites;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import java.util.Objects;

/** The bug: what is desired takes the place of what is there, and the others' metadata is lost. */
final class ReplacedPage extends Page {
  @Override
  public Result<ConfigMap> match(ConfigMap actual, Site site, Context<Site> context) {
    ConfigMap desired = desired(site, context);
    return Result.computed(Objects.equals(actual.getData(), desired.getData()), desired);
  }

  @Override
  public ConfigMap update(ConfigMap actual, ConfigMap desired, Site site, Context<Site> context) {
    desired.addOwnerReference(site);
    return context.getClient().resource(desired).update();
  }
}
