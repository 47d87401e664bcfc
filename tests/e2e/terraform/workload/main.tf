terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

variable "namespace" {}

resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = var.namespace
    labels    = { retired = "soon" }
  }
  spec {
    replicas = 2
    selector {
      match_labels = { app = "web" }
    }
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "main"
          image = "registry.example.test/web:1"
          port {
            container_port = 8080
          }
          env {
            name = "MODE"
            value_from {
              config_map_key_ref {
                name = "settings"
                key  = "mode"
              }
            }
          }
          liveness_probe {
            http_get {
              port = 8080
            }
          }
          volume_mount {
            name       = "login"
            mount_path = "/login"
          }
        }
        volume {
          name = "login"
          secret {
            secret_name = "login"
          }
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = var.namespace
  }
  spec {
    type     = "NodePort"
    selector = { app = "web" }
    port {
      port = 8080
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v1" "web" {
  metadata {
    name      = "web"
    namespace = var.namespace
  }
  spec {
    max_replicas = 5
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "web"
    }
  }
}
