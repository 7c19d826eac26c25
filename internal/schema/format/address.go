package format

import (
	"net/netip"
	"strings"
)

// These are the limits of RFC 5321 on an address, and on its part before the @.
const (
	maxEmailLength = 254
	maxLocalLength = 64
)

const (
	atom         = `[\w!#$%&'*+/=?^\x60{|}~-]+`
	quotedString = `"(?:[ !#-\[\]-~]|\\[ -~])*"`
)

var (
	isLocalPart = grammar(atom + `(?:\.` + atom + `)*|` + quotedString)
	isHostname  = validatorCheck("hostname")
)

// isEmail reports whether s is a mailbox of RFC 5321.
func isEmail(s string) bool {
	at := strings.LastIndexByte(s, '@')
	if at < 0 || at > maxLocalLength || len(s) > maxEmailLength {
		return false
	}
	return isLocalPart(s[:at]) && isMailDomain(s[at+1:])
}

func isMailDomain(s string) bool {
	literal, isLiteral := strings.CutPrefix(s, "[")
	if !isLiteral {
		return isHostname(s) && !strings.HasSuffix(s, ".")
	}
	address, closed := strings.CutSuffix(literal, "]")
	if v6, ok := strings.CutPrefix(address, "IPv6:"); ok {
		return closed && isIPv6(v6)
	}
	return closed && isIPv4(address)
}

func isIPv4(s string) bool {
	address, err := netip.ParseAddr(s)
	return err == nil && address.Is4()
}

func isIPv6(s string) bool {
	if strings.Contains(s, "%") { // A zone is no part of an address.
		return false
	}
	address, err := netip.ParseAddr(s)
	return err == nil && address.Is6()
}
