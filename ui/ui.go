// Package ui is roost's screen.
package ui

import (
	"context"
	"errors"

	"roost/app/api"
)

// Options say how the screen was started.
type Options struct {
	// Attached means that quitting leaves the node running.
	Attached bool
	// Plan runs `roost plan` with these flags. It may be nil.
	Plan func(args []string) (string, error)
}

// Run shows the screen until the user quits.
func Run(context.Context, api.Conn, Options) error {
	return errors.New("the screen is not built yet")
}
