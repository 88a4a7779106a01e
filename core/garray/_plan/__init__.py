"""Plan: a pure function from instructions to kernels. Nothing here touches a device or an array."""
