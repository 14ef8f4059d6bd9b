"""The gRPC API: stubs generated from `protos/`, and how our enums and errors cross the wire."""
