package main

import (
	"encoding/json"
	"errors"
	"flag"
	"os"

	"github.com/toolreg/toolreg/examples/integrations/desk/demo"
)

type config struct {
	listen           string
	postgres, sqlite string
	first, second    string
	billing          string
	logins           logins
}

func parseFlags() config {
	var c config
	flag.StringVar(&c.listen, "listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.StringVar(&c.postgres, "postgres", "", "a PostgreSQL connection `string`")
	flag.StringVar(&c.sqlite, "sqlite", "", "a SQLite `file` (default a temporary one)")
	flag.StringVar(&c.first, "first", "", "the first provider, as `API,MODEL,URL`; API is openai or anthropic, and the key is $DESK_FIRST_KEY")
	flag.StringVar(&c.second, "second", "", "the provider to fail over to, as `API,MODEL,URL`; the key is $DESK_SECOND_KEY")
	flag.StringVar(&c.billing, "billing", "", "the base `URL` of the API in billing.yaml; the key is $DESK_BILLING_KEY")
	flag.Func("logins", "a JSON `file` like demo/logins.json", func(name string) error {
		file, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		return json.Unmarshal(file, &c.logins)
	})
	flag.Parse()
	return c
}

func (c config) check() error {
	hasDatabase := c.postgres != "" || c.sqlite != ""
	switch {
	case flag.NArg() > 0:
		return errors.New("the desk takes only flags; give -listen to serve")
	case c.postgres != "" && c.sqlite != "":
		return errors.New("give -postgres or -sqlite, not both")
	case c.second != "" && c.first == "":
		return errors.New("-second needs -first")
	case c.billing != "" && (!hasDatabase || c.first == "" || c.logins == nil):
		return errors.New("-billing moves real money, so it needs -first, -logins, and -postgres or -sqlite")
	}
	return c.logins.check()
}

// fillFromDemo uses the demo's billing, and its providers and logins if none were given.
func (c *config) fillFromDemo(url string) error {
	c.billing = url
	if c.first == "" {
		c.first = "openai,first-model," + url + "/chat/completions"
		c.second = "anthropic,second-model," + url + "/messages"
	}
	if c.logins == nil {
		return json.Unmarshal(demo.Logins, &c.logins)
	}
	return nil
}

func (c config) providers() ([]provider, error) {
	first, err := parseProvider(c.first, os.Getenv("DESK_FIRST_KEY"))
	if err != nil || c.second == "" {
		return []provider{first}, err
	}
	second, err := parseProvider(c.second, os.Getenv("DESK_SECOND_KEY"))
	return []provider{first, second}, err
}
