package credential

import (
	"github.com/toolreg/toolreg/internal/lazyregexp"
)

// Oracle's login, scott/tiger@host, looks like actions/checkout@v4 and users/kim@example.com.
// It counts only where something else says that it is a login.
const (
	loginUser     = `[A-Za-z][\w$#]*/`
	loginLead     = `((?:^|[\s"'=(]|thin:|oci:)` + loginUser + `)`
	loginPassword = `([^\s"/@]+)@`
)

var inLogins = []place{
	// The address is in one of Oracle's forms, or has a port.
	{
		clues:      []string{"@"},
		expression: lazyregexp.New(loginLead + loginPassword + `(?://|tcps?://|\((?i:description)|[\w.-]+:\d{4,5}\b)`),
		clean:      cleanAny,
	},
	// The line comes from one of Oracle's programs.
	{
		clues:      []string{"ORA-", "TNS-", "DPI-", "SP2-", "sqlplus", "jdbc:oracle", "godror"},
		expression: lazyregexp.New(loginLead + loginPassword),
		clean:      cleanAny,
	},
	// The words before it speak of connecting.
	{
		clues:      []string{"@"},
		expression: lazyregexp.New(`(?i)(\b(?:connect(?:ing|ion)?|log[io]n|dsn)(?: to| as| with| for| string| failed)*[ :=]+\\?["']?` + loginUser + `)` + loginPassword),
		clean:      cleanAny,
	},
}
