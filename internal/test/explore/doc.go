// Package explore holds the exhaustive search of the journal. Its tests run the real
// library in every order of its journal operations, with every fault that a bound allows.
package explore
