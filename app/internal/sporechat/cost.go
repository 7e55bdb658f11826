package sporechat

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/links"
	"roost/app/internal/words"
	"roost/proto/airtime"
	"roost/proto/spore"
)

// radioFrame is the most that an RNode sends without splitting it.
const radioFrame = 254

func (l *link) costsAirtime() bool { return l.Medium == spore.Radio }

// bindings lists the interfaces that SPORE uses, or would if they were up.
func (s *Adapter) bindings() (list []*link) {
	for _, i := range s.Links.All() {
		l := s.linkOn(i)
		if b, carries := s.binding(i); l == nil && carries {
			l = &link{iface: i, Interface: b}
		}
		if l != nil && !l.Quiet {
			list = append(list, l)
		}
	}
	return list
}

// mustBeClear reports whether the only known way to a peer is a ham band.
func (s *Adapter) mustBeClear(address spore.Address) bool {
	p, _ := s.node.Peer(address)
	bound := s.bindings()
	if via := slices.IndexFunc(bound, func(l *link) bool { return l.Name == p.Via }); via >= 0 {
		return bound[via].Callsign != ""
	}
	return len(bound) > 0 && !slices.ContainsFunc(bound, func(l *link) bool { return l.Callsign == "" })
}

// cost is what a message takes on the radio where it takes most.
type cost struct {
	frames, fits  int
	airtime, wait time.Duration // until the last frame leaves
	never         error
	carried       bool // by some interface
}

func (s *Adapter) cost(now time.Time, o api.Outgoing) (dearest cost) {
	d := s.draft(o)
	sizes := func(l *link) []int { return s.node.Sizes(d, l.Interface) }
	if o.File != nil {
		sizes = func(l *link) []int { return s.node.FileSizes(d, o.File.Name, len(o.File.Data), l.Interface) }
	}
	for _, l := range s.bindings() {
		frames := sizes(l)
		dearest.carried = dearest.carried || len(frames) > 0
		if len(frames) == 0 || !l.costsAirtime() {
			continue
		}
		c := cost{frames: len(frames), carried: true}
		empty := d
		empty.Text = ""
		c.fits = max(0, cmp.Or(l.MTU, radioFrame)-slices.Max(append(s.node.Sizes(empty, l.Interface), 0)))
		for _, size := range frames {
			c.airtime += l.Airtime(size)
		}
		largest := slices.Max(frames)
		c.wait = l.behind(now, l.ahead(airtime.Message)+len(frames), largest)
		if l.iface.Radio != nil {
			_, _, c.never = l.iface.Radio.Queue.Quote(now, airtime.Message, largest)
		}
		if c.airtime > dearest.airtime {
			dearest = c
		}
	}
	return dearest
}

// forecast is for so many frames of a size, sent in turn behind what the radio's queue has now.
func (l *link) forecast(now time.Time, frames, size int) links.Forecast {
	sends := links.Sends{Count: frames, Airtime: l.Airtime(size), NotBefore: l.freeAt.Sub(now)}
	if l.iface.Radio == nil {
		sends.Spacing = 4 * sends.Airtime // a shared bus is left free for three airtimes, on average
	}
	return l.iface.Radio.Forecast(now, sends)
}

func (l *link) behind(now time.Time, frames, size int) time.Duration {
	return l.forecast(now, frames, size).Wait(frames - 1)
}

// waits is how long until the next frame leaves, for each message that has one waiting for a radio.
func (s *Adapter) waits(now time.Time) map[int64]time.Duration {
	waits := map[int64]time.Duration{}
	note := func(message int64, wait time.Duration) {
		if earlier, ok := waits[message]; !ok || wait < earlier {
			waits[message] = wait
		}
	}
	for _, l := range s.links {
		if len(l.queued) > 0 {
			for _, message := range l.queued {
				waits[message] += 0 // the device may have it
			}
			for ticket, wait := range s.Links.Waits(now, l.iface.Radio, s) {
				if message, ok := l.queued[ticket]; ok {
					waits[message] = max(waits[message], wait)
				}
			}
		}
		if len(l.waiting) > 0 && l.costsAirtime() {
			forecast := l.forecast(now, len(l.waiting), len(l.waiting[0].Frame))
			for ahead, send := range l.waiting {
				note(send.Tag, forecast.Wait(ahead))
			}
		}
	}
	return waits
}

// Estimate is what Send would cost.
func (s *Adapter) Estimate(now time.Time, o api.Outgoing) api.Quote {
	c, d := s.cost(now, o), s.draft(o)
	q := api.Quote{
		Bytes: len(o.Text), Fits: cmp.Or(c.fits, spore.MaxText), Problem: s.trouble(),
		AirtimeS: words.Seconds(c.airtime), WaitS: words.Seconds(c.wait),
	}
	if o.File != nil {
		q.Bytes = len(o.File.Data)
	}
	switch err := s.node.Check(d); {
	case err != nil && strings.TrimSpace(o.Text) != "":
		q.Problem = err.Error()
	case c.never != nil:
		q.Problem = c.never.Error()
	case q.Problem == "" && !c.carried:
		q.Problem = "ham mode forbids encryption, so this waits for another interface or a bag"
	}
	return q
}
