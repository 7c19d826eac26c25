// Package journal shows how to keep toolreg's journal in PostgreSQL and in SQLite,
// and tests it there with processes that are killed as they work.
//
// To test a journal of your own, copy conforms from conformance_test.go. The round trip
// of nullable database types through PostgreSQL is here too, since this package starts
// the server.
//
// In the test with killed processes, three processes take each turn at the same moment,
// on one database. A turn is three writes, one with Once and an approval, and the batch
// modes rotate. In half the turns, middleware refuses any write that has been made.
// Processes get SIGKILL before and after the intent, inside the handler, before and
// after the outcome, and on a timer. PostgreSQL is stopped once, inside a handler. Each
// write appends a receipt to a file, and every answer is checked against that file.
// Last, each listed write is settled from the file, and every turn is delivered once
// more.
package journal
