package carrier

import (
	"bytes"
	"time"

	"roost/internal/pace"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/client"
)

const (
	// maxDoubted is how many tombstones in a row we read past on the replica's word alone.
	maxDoubted = 256
	maxChecks  = 8
	// A free replica is asked for an overdue box every eagerCheck, so many times, and then every slowCheck.
	eagerCheck  = 30 * time.Second
	eagerChecks = 240
	slowCheck   = 5 * time.Minute
	// A lookout reads at doubling distances, in case the replica has lost more boxes than a window spans.
	nearestLookout  = 8
	furthestLookout = 1024
)

// lookout is the state of looking far ahead in a stream that stands still.
type lookout struct {
	lookAt   time.Time // zero once it has looked
	distance uint64
}

// doubtReplica has a read try the replica anew.
func (r *reading) doubtReplica(now time.Time) {
	r.farAt, r.farTries = now, 0
	r.lookout = lookout{now.Add(wirePatience), nearestLookout}
}

// wantsReplica reports whether the replica is worth following now.
func (r *reading) wantsReplica(now time.Time) bool {
	m := r.mesh
	switch {
	case r.Own && !r.Patient:
		return false
	case m.direct == nil, m.known.Free():
		return true
	}
	// Whether an author is far changes with time alone, most of all soon after a read has begun.
	m.alarm.Due(now.Add(min(max(now.Sub(r.began)/4, 5*time.Second), time.Hour)))
	switch {
	case r.Far(now):
		return true
	case !m.known.Replica:
		return m.known.Wires // so that the client keeps looking for one
	}
	return now.Before(r.visitUntil) && !m.alarm.Due(r.visitUntil)
}

func (r *reading) leaveReplica() {
	r.far.Stop()
	r.far = nil
	if r.check != nil {
		r.check()
		r.check = nil
		r.mesh.checks--
	}
}

func (r *reading) useReplica(now time.Time) {
	m := r.mesh
	if !r.wantsReplica(now) {
		r.leaveReplica()
		return
	}
	// What the replica called deleted is asked for again, in case it has turned up.
	if r.arrived[r.At.Counter()].Doubted && m.alarm.Due(r.farAt) {
		r.leaveReplica()
		clear(r.arrived)
	}
	switch {
	case r.Patient:
		if r.check == nil && m.checks < maxChecks && m.alarm.Due(r.farAt) {
			r.ask(now, r.At, r.checked)
		}
	case r.far == nil && m.alarm.Due(r.farAt):
		r.far = m.client.Follow(now, &client.Follower{
			At: r.At, Limit: r.Limit, Expected: r.Expected, Got: r.gotFromReplica, Overtaken: r.Overtaken,
			Far: r.Far, Bulk: r.Bulk,
		})
	case m.known.Local, m.known.Credulous:
	case r.Limit == 0 && r.check == nil && m.known.Free() && !r.lookAt.IsZero():
		if m.checks < maxChecks && m.alarm.Due(r.lookAt) && m.alarm.Due(r.movedAt.Add(wirePatience)) {
			r.ask(now, r.At.Advance(r.distance), r.lookedOut)
		}
	}
}

func (r *reading) ask(now time.Time, at pigeonhole.ReadCap, got func(time.Time, Box)) {
	m := r.mesh
	m.checks++
	r.check = m.Check(now, at, func(now time.Time, box Box) {
		r.check = nil
		m.checks--
		m.alarm.Soon()
		got(now, box)
	})
}

// postpone plans the next try of the replica.
func (r *reading) postpone(now time.Time) {
	r.farTries++
	switch {
	case !r.mesh.known.Free():
		r.farAt = now.Add(pace.Backoff(r.farTries, replicaPatience, visitEvery))
	case r.farTries < eagerChecks:
		r.farAt = now.Add(eagerCheck)
	default:
		r.farAt = now.Add(slowCheck)
	}
}

func (r *reading) checked(now time.Time, box Box) {
	if box.Missing || r.Unlike != nil && bytes.Equal(box.Data, r.Unlike) {
		r.postpone(now)
	} else {
		r.take(now, box)
	}
}

func (r *reading) lookedOut(now time.Time, box Box) {
	r.distance *= 2
	if r.distance > furthestLookout || !box.Missing {
		r.lookAt = time.Time{}
	}
	if !box.Missing {
		r.take(now, box)
	}
}

func (r *reading) gotFromReplica(now time.Time, at pigeonhole.ReadCap, content client.Content) {
	box := fromReplica(at, content)
	r.mesh.alarm.Soon()
	switch {
	case at.Counter() < r.At.Counter():
		return
	case box.Doubted && at.Counter() == r.At.Counter():
		r.postpone(now)
		if r.Doubted != nil {
			r.Doubted()
		}
	case !box.Missing && now.Before(r.visitUntil):
		r.visitUntil = now.Add(visitFor)
	}
	if at.Counter()-r.At.Counter() >= maxDoubted {
		r.far.Stop()
	}
	r.take(now, box)
}
