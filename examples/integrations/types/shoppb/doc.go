// Package shoppb holds messages as protoc generates them.
package shoppb

//go:generate protoc --go_out=. --go_opt=paths=source_relative shop.proto
