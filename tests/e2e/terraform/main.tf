# What the import test lets OpenTofu create. The provider takes its cluster from KUBE_CONFIG_PATH and KUBE_CTX.
terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

variable "namespace" {}

resource "kubernetes_namespace_v1" "shop" {
  metadata {
    name = var.namespace
  }
}

locals {
  namespace = kubernetes_namespace_v1.shop.metadata[0].name
}

module "workload" {
  source    = "./workload"
  namespace = local.namespace
}

resource "kubernetes_manifest" "settings" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = local.namespace }
    data       = { mode = "fast", retired = "soon" }
  }
}

resource "kubernetes_manifest" "flags" {
  for_each = toset(["a", "b"])
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "flags-${each.key}", namespace = local.namespace }
    data       = { kept = "yes", retired = "soon" }
  }
  field_manager {
    name = "platform-controller"
  }
}

resource "kubernetes_secret" "login" {
  metadata {
    name      = "login"
    namespace = local.namespace
  }
  data = { password = "opensesame" }
}

resource "kubernetes_labels" "account" {
  api_version = "v1"
  kind        = "ServiceAccount"
  metadata {
    name      = "default"
    namespace = "default"
  }
  labels = { (var.namespace) = "seen" }
}

data "kubernetes_namespace_v1" "system" {
  metadata {
    name = "kube-system"
  }
}
