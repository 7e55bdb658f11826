package session

import (
	"maps"
	"slices"
	"time"

	"roost/proto/reticulum"
)

// Media is the interfaces that are up.
type Media map[reticulum.InterfaceID]Medium

// IDs lists the interfaces in a fixed order.
func (m Media) IDs() []reticulum.InterfaceID { return slices.Sorted(maps.Keys(m)) }

// Medium is what sending costs on a path. The zero value is free.
type Medium struct {
	Airtime func(bytes int) time.Duration
	Duty    float64
}

// Radio reports whether packets cost airtime.
func (m Medium) Radio() bool { return m.Airtime != nil }

// Spacing is how far apart packets of a size must be to use only a share of
// the airtime. A channel is shared even where the law sets no limit, so the
// share is of at most maxDuty.
func (m Medium) Spacing(bytes int, share, maxDuty float64) time.Duration {
	if !m.Radio() {
		return 0
	}
	return time.Duration(float64(m.Airtime(bytes)) / (share * min(m.Duty, maxDuty)))
}

// distantRadio stands for a radio beyond a gateway, whose settings we cannot
// know: about SF9 at 125 kHz, on a 1 % band.
var distantRadio = Medium{
	Airtime: func(bytes int) time.Duration { return time.Duration(130+5*bytes) * time.Millisecond },
	Duty:    0.01,
}

// Of returns a link's medium. A slow handshake across a relay gives away a radio further on.
func (m Media) Of(link reticulum.LinkInfo) Medium {
	if own := m[link.Interface]; own.Radio() || link.Hops < 2 || link.RTT < time.Second {
		return own
	}
	return distantRadio
}
