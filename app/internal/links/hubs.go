package links

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"roost/app/internal/words"
	"roost/radio/port"
	"roost/store"
)

// A stock hub shuts an address out for 12 hours at its sixth connection of under 20 s. Longer ones earn nothing
// back: it forgets only 12 hours after the last short one. So each connection is stored as short until it has
// lasted, and the five that a hub allows are spent like this.
const (
	shortVisit = 22 * time.Second // with a margin
	hubMemory  = 12*time.Hour + 5*time.Minute

	// doctorVisits is how many may be spent before the doctor stops trying the hub.
	doctorVisits = 2
	// freeVisits is how many may be spent before a node that stops waits for its connection to last.
	freeVisits = 3
	// Only a node that is killed spends more. With one left, it must have run for lastVisitDelay before it dials,
	// so one that is killed again and again dies first. With none left, it waits until the hub has forgotten.
	allVisits      = 5
	lastVisitDelay = 30 * time.Second
)

// visit is a connection to a hub that is stored as short.
type visit struct {
	lastsAt time.Time // zero if there is none
	before  store.Visits
}

func (l *Links) visits(now time.Time, address string) store.Visits {
	if v := l.DB.Visits(address); now.Sub(v.Last) < hubMemory {
		return v
	}
	return store.Visits{}
}

func (l *Links) spares(i *Interface) bool { return l.SpareHubs && i.Traits.Hub }

// CountVisit stores a short connection to a hub.
func (l *Links) CountVisit(now time.Time, address string) {
	l.DB.SetVisits(address, store.Visits{Short: l.visits(now, address).Short + 1, Last: now})
	l.DB.SetClock(now, l.Uptime())
}

// holdBack reports whether a port must wait to be opened, and sets its timer.
func (l *Links) holdBack(now time.Time, i *Interface) bool {
	if !l.spares(i) {
		return false
	}
	spent := l.visits(now, i.Spec.Address)
	why := fmt.Sprintf("%d connections ended within seconds, and hubs shut out those who make six", spent.Short)
	switch {
	case spent.Short >= allVisits:
		i.health.dialAt = spent.Last.Add(hubMemory)
		i.Problem = fmt.Sprintf("%s: roost dials at %s; to risk it now, config set %s again",
			why, l.Turn.WallTime(now, i.health.dialAt).Format("Mon 15:04"), i.Spec.AddressKey())
	case spent.Short > freeVisits:
		i.health.dialAt = now.Add(lastVisitDelay)
		i.Problem = fmt.Sprintf("%s: roost dials %s after starting; leave it running", why, words.About(lastVisitDelay))
	default:
		return false
	}
	l.Log.Warn("interface waits", "interface", i.Name, "problem", i.Problem)
	return true
}

// DialNow ends the wait of the hubs whose address a key sets, since the user has given it again.
func (l *Links) DialNow(now time.Time, key string) {
	for _, i := range l.interfaces {
		if !i.health.dialAt.IsZero() && strings.EqualFold(i.Spec.AddressKey(), strings.TrimSpace(key)) {
			i.health.dialAt = now
		}
	}
}

func (l *Links) beginVisit(now time.Time, i *Interface) {
	// One that is refused again and again is not written down each time.
	if l.spares(i) && i.health.refusals == 0 {
		i.visit = visit{lastsAt: now.Add(shortVisit), before: l.visits(now, i.Spec.Address)}
		l.CountVisit(now, i.Spec.Address)
	}
}

// excuseVisit takes back the count of a connection that has lasted, or that the other end has ended.
func (l *Links) excuseVisit(i *Interface) {
	if !i.visit.lastsAt.IsZero() {
		l.DB.SetVisits(i.Spec.Address, i.visit.before)
		i.visit = visit{}
	}
}

// mustLast reports whether a connection that we would end now has to be kept open first.
func (i *Interface) mustLast(now time.Time) bool {
	return i.visit.lastsAt.After(now) && i.visit.before.Short >= freeVisits
}

// lingering is a connection that is of no more use, and stays open until it has lasted.
type lingering struct {
	port  port.Port
	until time.Time
}

// closePort closes an interface's port, now or when its hub would not hold that against us.
func (l *Links) closePort(now time.Time, i *Interface) {
	if !i.mustLast(now) {
		i.port.Close()
		return
	}
	l.lingering = append(l.lingering, lingering{i.port, i.visit.lastsAt})
	l.excuseVisit(i)
}

func (l *Links) closeLasted(now time.Time) {
	l.lingering = slices.DeleteFunc(l.lingering, func(c lingering) bool {
		if c.until.After(now) {
			return false
		}
		c.port.Close()
		return true
	})
}
