package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"roost/app/api"
)

// Pending is an operation that needs slow work, which must not hold up the
// node. The caller runs Work on its own goroutine and then calls Engine.Resume.
type Pending struct {
	Work   func()
	writes bool
	then   func(now time.Time) (any, error)
}

type handler struct {
	writes bool
	run    func(e *Engine, now time.Time, args any) (any, error)
}

var handlers = map[string]handler{}

// register adds an operation. Its arguments may come as a value or as JSON.
func register[A any](op string, writes bool, run func(*Engine, time.Time, A) (any, error)) {
	handlers[op] = handler{writes, func(e *Engine, now time.Time, given any) (any, error) {
		args, ok := given.(A)
		if raw, isJSON := given.(json.RawMessage); isJSON {
			ok = len(raw) == 0 || json.Unmarshal(raw, &args) == nil
		}
		if !ok {
			return nil, misuse("the arguments of %s are malformed", op)
		}
		return run(e, now, args)
	}}
}

// reads registers an operation that changes nothing.
func reads[A, R any](op api.Op[A, R], run func(*Engine, time.Time, A) (R, error)) {
	register(string(op), false, func(e *Engine, now time.Time, args A) (any, error) { return run(e, now, args) })
}

// writes registers an operation that returns only once what it did is stored.
func writes[A, R any](op api.Op[A, R], run func(*Engine, time.Time, A) (R, error)) {
	register(string(op), true, func(e *Engine, now time.Time, args A) (any, error) { return run(e, now, args) })
}

// slow registers an operation that returns a *Pending.
func slow[A, R any](op api.Op[A, R], start func(*Engine, time.Time, A) (*Pending, error)) {
	register(string(op), false, func(e *Engine, now time.Time, args A) (any, error) { return start(e, now, args) })
}

func init() {
	reads(api.GetStatus, (*Engine).status)
	reads(api.Peers, (*Engine).listPeers)
	writes(api.ChangePeer, (*Engine).changePeer)
	reads(api.Traffic, (*Engine).listTraffic)
	reads(api.Radios, (*Engine).listRadios)
	writes(api.CancelPacket, (*Engine).cancelPacket)
	reads(api.Airtime, func(_ *Engine, _ time.Time, q api.AirtimeQuery) (api.Cost, error) { return Airtime(q) })
	reads(api.Settings, (*Engine).listSettings)
	writes(api.Configure, (*Engine).configure)
	reads(api.Regions, (*Engine).listRegions)
	slow(api.Devices, (*Engine).listDevices)
	slow(api.Backup, (*Engine).backup)

	reads(api.Conversations, (*Engine).listConversations)
	reads(api.History, (*Engine).history)
	slow(api.Search, (*Engine).search)
	writes(api.Send, (*Engine).send)
	reads(api.Estimate, (*Engine).estimate)
	writes(api.Mark, (*Engine).mark)
	writes(api.Retry, (*Engine).retry)
	writes(api.Cancel, (*Engine).cancel)
	reads(api.OpenFile, (*Engine).openFile)
	writes(api.ClearHistory, (*Engine).clearHistory)

	reads(api.Groups, (*Engine).listGroups)
	reads(api.Joins, (*Engine).listJoins)
	writes(api.CreateGroup, (*Engine).createGroup)
	slow(api.JoinGroup, (*Engine).joinGroup)
	writes(api.AddMember, (*Engine).addMember)
	writes(api.Withdraw, (*Engine).withdraw)
	writes(api.LeaveGroup, (*Engine).leaveGroup)
	writes(api.RemoveMember, (*Engine).removeMember)
	writes(api.NameMember, (*Engine).nameMember)
	writes(api.ScanGroup, (*Engine).scanGroup)

	reads(api.Streams, (*Engine).listStreams)
	writes(api.NewStream, (*Engine).newStream)
	writes(api.FollowStream, (*Engine).followStream)
	writes(api.WriteStream, (*Engine).writeStream)
	reads(api.ReadStream, (*Engine).readStream)
	writes(api.DeleteBox, (*Engine).deleteBox)
	writes(api.ForgetStream, (*Engine).forgetStream)
}

// Do runs an operation. Its result may be a *Pending.
func (e *Engine) Do(now time.Time, op string, args any) (any, error) {
	h, ok := handlers[op]
	if !ok {
		return nil, misuse("this node does not know the operation %q; it may be an older roost, so restart it", op)
	}
	return e.perform(now, h.writes, func(now time.Time) (any, error) { return h.run(e, now, args) })
}

// Resume finishes an operation whose Work is done.
func (e *Engine) Resume(now time.Time, p *Pending) (any, error) {
	return e.perform(now, p.writes, p.then)
}

// perform must start from a settled engine, so that a failed commit undoes nothing but the operation.
func (e *Engine) perform(now time.Time, writes bool, run func(now time.Time) (any, error)) (any, error) {
	if writes && e.broken {
		return nil, e.diskFault
	}
	result, err := run(now)
	if e.changed = e.changed || writes; writes || e.DB.Dirty() {
		if diskErr := e.commit(now); diskErr != nil {
			return nil, diskErr
		}
	}
	return result, err
}

// refuse is an error that the user can act on.
func refuse(format string, args ...any) error {
	return &api.Error{Message: api.CleanLine(fmt.Sprintf(format, args...))}
}

// misuse is an error in the form of an argument.
func misuse(format string, args ...any) error {
	return &api.Error{Message: api.CleanLine(fmt.Sprintf(format, args...)), Usage: true}
}

// confirm asks the user to call again with Confirmed set.
func confirm(format string, args ...any) error {
	return &api.Error{Message: api.CleanLine(fmt.Sprintf(format, args...)), Confirm: true}
}
