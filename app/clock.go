package app

import (
	"time"

	"golang.org/x/sys/unix"
)

// clock is the steady clock. It follows the machine's uptime, so setting the
// date cannot move it, and across restarts it never runs faster than real time.
// That is what lets the airtime ledger trust it.
type clock struct{ atBoot time.Time }

// firstReading starts a new node's clock well away from the zero time.
var firstReading = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// resumeClock carries on from a stored reading and the uptime then.
func resumeClock(steady time.Time, then time.Duration) clock {
	return resumeClockAt(steady, then, uptime())
}

// resumeClockAt counts only the time that has surely passed. An uptime below
// the stored one means a reboot, and all of it is new. Otherwise at least the
// difference is, whether or not there was a reboot.
func resumeClockAt(steady time.Time, then, uptime time.Duration) clock {
	if steady.Before(firstReading) {
		steady = firstReading
	}
	if uptime < then {
		return clock{steady}
	}
	return clock{steady.Add(-then)}
}

func (c clock) now() time.Time { return c.atBoot.Add(uptime()) }

func uptime() time.Duration {
	var t unix.Timespec
	if err := unix.ClockGettime(uptimeClock, &t); err != nil {
		panic(err) // every supported system has this clock
	}
	return time.Duration(t.Nano())
}
