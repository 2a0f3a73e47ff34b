apiVersion: v2
name: versioned-worker
description: A Temporal worker in any language, released by the Temporal Worker Controller
type: application
version: 0.2.0
