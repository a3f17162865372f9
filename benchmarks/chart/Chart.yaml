apiVersion: v2
name: capacity
description: The objects that apportion renders for a generated fleet, as a plain chart.
version: 0.1.0
