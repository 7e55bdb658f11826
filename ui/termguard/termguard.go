// Package termguard keeps Bubble Tea from questioning the terminal at start.
//
// Bubble Tea's init asks for the background colour and waits five seconds if
// nothing answers, in every subcommand, unless TERM is "dumb". Go initialises
// next whichever package comes first by import path among those whose imports
// are done. This one imports only syscall and sorts before time, which Bubble
// Tea needs, so it always runs first. It must import nothing else.
package termguard

import "syscall"

var term, wasSet = syscall.Getenv("TERM")

func init() {
	_ = syscall.Setenv("TERM", "dumb") // fails only for a malformed name
}

// Restore gives TERM its value back. Call it first in main.
func Restore() {
	if wasSet {
		_ = syscall.Setenv("TERM", term)
	} else {
		_ = syscall.Unsetenv("TERM")
	}
}
