"""What objects use of a ResourceQuota, and how that is charged to it."""
