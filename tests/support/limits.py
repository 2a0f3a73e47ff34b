"""The development server is more generous than a production one. These settings put the limit back."""

STOCK = {"frontend.namespaceRPS.visibility": 10}
