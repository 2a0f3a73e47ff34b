apiVersion: v2
name: pinwatch-operator
description: Finds what a versioned Temporal deploy has stranded, and says why and what to type
type: application
version: 0.2.0
appVersion: 0.2.0
