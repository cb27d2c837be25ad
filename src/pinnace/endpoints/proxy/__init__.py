"""Requests that another server answers: a kubelet, a Pod, or an aggregated API."""
