package com.example.sites;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.CRUDKubernetesDependentResource;

/** A Site's ConfigMap. The SDK writes it with server-side apply. */
class Page extends CRUDKubernetesDependentResource<ConfigMap, Site> {
  Page() {
    super(ConfigMap.class);
  }

  @Override
  protected ConfigMap desired(Site site, Context<Site> context) {
    return new ConfigMapBuilder()
        .withNewMetadata()
        .withName(site.getMetadata().getName())
        .withNamespace(site.getMetadata().getNamespace())
        .endMetadata()
        .addToData("title", site.getSpec().title())
        .build();
  }
}
