// Package adapters tests the adapters on real servers. It is a module of its own so
// that users depend on nothing that only these tests need.
package adapters
