// Package openapi holds the requests of toolreg's OpenAPI tools to an independent
// judge, the request validator of kin-openapi. It has only tests, and is in this module
// so that the library does not require kin-openapi.
package openapi
