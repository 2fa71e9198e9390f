package com.example.sites;

import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.util.List;

/** Watches Sites and their pages. */
final class SiteReconciler implements Reconciler<Site> {
  private final Page page;

  SiteReconciler(Page page) {
    this.page = page;
  }

  @Override
  public List<EventSource<?, Site>> prepareEventSources(EventSourceContext<Site> context) {
    return List.of(page.initEventSource(context));
  }

  @Override
  public UpdateControl<Site> reconcile(Site site, Context<Site> context) {
    page.reconcile(site, context);
    return UpdateControl.noUpdate();
  }
}
