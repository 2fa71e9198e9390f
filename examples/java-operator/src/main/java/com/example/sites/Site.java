package com.example.sites;

import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/** The custom resource. */
@Group("example.com")
@Version("v1")
public final class Site extends CustomResource<Site.Spec, Void> implements Namespaced {
  /** What its page says. */
  public record Spec(String title) {}
}
