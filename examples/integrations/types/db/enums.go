package db

import (
	"database/sql/driver"
	"fmt"
)

// Scan reads a status from the database.
func (e *Status) Scan(src any) error { return scanEnum(e, src) }

// Valid is what the setting emit_enum_valid_method adds.
func (e Status) Valid() bool { return e == StatusOpen || e == StatusShipped }

// NullStatus is a nullable enum under the setting emit_json_tags.
type NullStatus struct {
	Status Status `json:"status"`
	Valid  bool   `json:"valid"`
}

// Scan reads a status, or NULL.
func (ns *NullStatus) Scan(value any) error {
	*ns = NullStatus{Valid: value != nil}
	if value == nil {
		return nil
	}
	return ns.Status.Scan(value)
}

// Value gives the database a status, or NULL.
func (ns NullStatus) Value() (driver.Value, error) {
	if !ns.Valid {
		return nil, nil
	}
	return string(ns.Status), nil
}

// Carrier is who brings a parcel.
type Carrier string

// NullCarrier is a nullable enum under neither setting.
type NullCarrier struct {
	Carrier Carrier
	Valid   bool
}

// Scan reads a carrier, or NULL.
func (ns *NullCarrier) Scan(value any) error {
	*ns = NullCarrier{Valid: value != nil}
	if value == nil {
		return nil
	}
	return scanEnum(&ns.Carrier, value)
}

// Value gives the database a carrier, or NULL.
func (ns NullCarrier) Value() (driver.Value, error) {
	if !ns.Valid {
		return nil, nil
	}
	return string(ns.Carrier), nil
}

func scanEnum[E ~string](e *E, src any) error {
	switch text := src.(type) {
	case []byte:
		*e = E(text)
	case string:
		*e = E(text)
	default:
		return fmt.Errorf("cannot scan a %T into a %T", src, *e)
	}
	return nil
}
