package engine

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"roost/app/api"
	"roost/proto/group"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/client"
	"roost/radio"
	"roost/store"
)

const (
	// We ask before sending a message that takes more packets and more airtime than this.
	largeSend    = 6
	largeAirtime = 10 * time.Second
	// noticeableWait is the least wait for airtime that is called one.
	noticeableWait = 10 * time.Second
	// maxForecast is how many boxes ahead waits are simulated. Later ones are worked out from the duty cycle.
	maxForecast = 60
	// turnaround is about what passes between two of our writes besides their
	// airtime, in writes: the channel waits, and the replica's answer.
	turnaround = 1.3
)

// groupTalk is groups as conversations.
type groupTalk struct{ *Engine }

func (t groupTalk) resolve(typed string) (string, error) {
	g, err := t.group(typed)
	if err != nil {
		return "", err
	}
	return g.Name, nil
}

// must returns the group of a target that is stored or has been resolved.
func (t groupTalk) must(target string) *group.Group {
	g, _ := t.group(target)
	return g
}

func (t groupTalk) describe(now time.Time, c *api.Conversation) {
	g := t.describeGroup(now, t.must(c.Target))
	if c.Detail, c.Hint = plural(g.Members, "member", "members"), g.Hint; g.State == "joining" {
		c.Detail = "joining"
	}
}

func (t groupTalk) dress(now time.Time, target string, rows []store.Message, out []api.Message) {
	g := t.must(target)
	people := g.People(now)
	names := map[string]string{}
	for i, name := range memberNames(people) {
		names[hex.EncodeToString(people[i].Key[:])] = name
	}
	var outbox *outboxView
	for i, row := range rows {
		m := &out[i]
		if m.From = names[m.Key]; m.Mine {
			m.From = people[0].Name
		}
		switch group.State(row.State) {
		case group.Queued:
			if outbox == nil {
				outbox = t.viewOutbox(now, g)
			}
			outbox.dress(m)
		case group.Gap:
			m.Text = "something they wrote here could not be fetched"
		case group.Fetching:
			f := g.Fetch(row.ID)
			m.State, m.File = api.Received, &api.File{Name: "long message", Size: int64(f.Total * pigeonhole.MeshSize), Done: f.Done, Parts: f.Total}
			if f.Offered {
				m.Note = fmt.Sprintf("`retry` fetches its %d boxes, which cost the replica airtime; `cancel` skips it", f.Total)
			}
		case api.Read:
			for _, key := range t.DB.Readers(row.ID) {
				if name, ok := names[hex.EncodeToString(key)]; ok {
					m.ReadBy = append(m.ReadBy, name)
				}
			}
		}
	}
}

func memberNames(members []group.Member) []string {
	people := make([]person, len(members))
	for i, m := range members {
		if people[i] = (person{hex.EncodeToString(m.Key[:]), m.Name, m.Petname}); m.Me {
			people[i].petname = m.Name
		}
	}
	return distinctNames(people)
}

// outboxView is when each of a group's queued messages will leave.
type outboxView struct {
	*Engine
	now     time.Time
	sending group.Sending
	radio   *radioState
	// The wait of the box on its way, if it is in the radio's queue.
	wait    time.Duration
	inQueue bool
	ahead   map[int64]int   // boxes that go before each line, other than that one
	boxes   int             // all those
	waits   []time.Duration // for each of them and one more, once worked out
}

func (e *Engine) viewOutbox(now time.Time, g *group.Group) *outboxView {
	v := &outboxView{Engine: e, now: now, sending: g.Sending(), radio: e.replicaRadio(), ahead: map[int64]int{}}
	v.wait, v.inQueue = e.queuedWait(now, v.sending.Write)
	if v.sending.Active {
		if v.boxes = max(1, v.sending.Total-v.sending.Done); v.sending.Write.InFlight {
			v.boxes--
		}
	}
	if g.OwesControl() {
		v.boxes++
	}
	for _, m := range e.DB.QueuedMessages(g.ID, maxPage) {
		if !slices.Contains(v.sending.Lines, m.ID) {
			v.ahead[m.ID] = v.boxes
			v.boxes += group.Boxes(len(m.Text)+len(m.FileName)+int(m.FileSize), m.HasFile)
		}
	}
	return v
}

// queuedWait finds a write in the queue of the radio that leads to the replica.
func (e *Engine) queuedWait(now time.Time, w client.Progress) (time.Duration, bool) {
	if r := e.replicaRadio(); r != nil && w.InFlight {
		for _, waiting := range r.queue.Waiting(now) {
			if waiting.Tag == w.Tag {
				return waiting.Departs.Sub(now), true
			}
		}
	}
	return 0, false
}

// waitBehind is when a box would leave with so many others still to be queued ahead of it.
func (v *outboxView) waitBehind(boxes int) time.Duration {
	if v.radio == nil {
		return 0
	}
	cost, _, err := v.radio.queue.Quote(v.now, radio.Message, v.client.WritePackets(pigeonhole.MeshSize)...)
	if err != nil {
		return 0
	}
	if v.waits == nil {
		v.waits = v.radio.queue.Forecast(v.now, radio.Message, cost, min(v.boxes+1, maxForecast))
		// Each write starts only when the last has been answered.
		exchange, previous, follows := time.Duration(float64(cost)*(1+turnaround)), v.wait, v.inQueue
		for i := range v.waits {
			if follows {
				v.waits[i] = max(v.waits[i], previous+exchange)
			}
			previous, follows = v.waits[i], true
		}
	}
	last := min(boxes, len(v.waits)-1)
	return v.waits[last] + time.Duration(float64(boxes-last)*float64(cost)/min(v.radio.channel.Duty, 1/(1+turnaround)))
}

func (v *outboxView) dress(m *api.Message) {
	s := v.sending
	current := slices.Contains(s.Lines, m.ID)
	if current && s.Total > 0 {
		if m.Note = fmt.Sprintf("%d of %d boxes stored", s.Done, s.Total); m.File != nil {
			m.File.Done, m.File.Parts = s.Done, s.Total
		}
	}
	wait := v.wait
	if !current || !v.inQueue {
		wait = v.waitBehind(v.ahead[m.ID])
	}
	_, trouble := v.replicaTrouble()
	switch {
	case s.Held != "":
		m.Note = s.Held
	case trouble != "" && !v.spent():
		m.Note = trouble
	case current && !v.inQueue && s.Write.Left && s.Total == 0:
		if m.State = api.Sent; s.Write.Problem != "" {
			m.Note = s.Write.Problem + "; trying again"
		}
		if s.Write.RetryAt.After(v.now) {
			m.Note += " in " + about(s.Write.RetryAt.Sub(v.now))
		}
	case wait > noticeableWait && v.spent():
		m.State, m.Leaves = api.Waiting, v.wallTime(v.now, v.now.Add(wait))
	}
}

// spent reports whether the queued boxes are held up by the budget, not merely by each other.
func (v *outboxView) spent() bool {
	if v.radio == nil || !v.online() {
		return false
	}
	c := v.radio.channel
	needed := time.Duration(v.boxes+1) * c.Airtime(radio.MaxPacket)
	return c.Duty < 1 && v.radio.ledger.Used(v.now, c.Band)+needed > c.Budget()*9/10
}

func (t groupTalk) estimate(now time.Time, o api.Outgoing) api.Quote {
	q := api.Quote{Bytes: len(o.Text), Fits: group.TextPerBox}
	if o.File != nil {
		q.Bytes = len(o.File.Data) + len(o.File.Name)
	}
	v := t.viewOutbox(now, t.must(o.Target))
	_, q.Problem = t.replicaTrouble()
	if q.Problem = cmp.Or(v.sending.Held, q.Problem); v.radio == nil {
		return q
	}
	cost, _, err := v.radio.queue.Quote(now, radio.Message, t.client.WritePackets(pigeonhole.MeshSize)...)
	if err != nil {
		q.Problem = err.Error()
	}
	// A long message is out only when its last box is.
	boxes := group.Boxes(q.Bytes, o.File != nil)
	v.boxes += boxes - 1
	q.AirtimeS, q.WaitS = seconds(cost*time.Duration(boxes)), seconds(v.waitBehind(v.boxes))
	return q
}

// canEverWrite says at once if a box of a size would never fit the radio's hour.
func (e *Engine) canEverWrite(now time.Time, size int) error {
	if r := e.replicaRadio(); r != nil {
		if _, _, err := r.queue.Quote(now, radio.Message, e.client.WritePackets(size)...); err != nil {
			return err
		}
	}
	return nil
}

func (t groupTalk) send(now time.Time, o api.Outgoing) (int64, error) {
	if len(o.Text) > group.MaxFile || o.File != nil && len(o.File.Data) > group.MaxFile {
		return 0, refuse("a message or file holds 16 MiB at most")
	}
	if err := t.canEverWrite(now, pigeonhole.MeshSize); err != nil {
		return 0, refuse("not sent: %v", err)
	}
	if q := t.estimate(now, o); !o.Confirmed && q.AirtimeS > largeAirtime.Seconds() && group.Boxes(q.Bytes, o.File != nil) > largeSend {
		return 0, confirm("this takes %s of airtime, and as much again from the replica; it would be out in about %s, and later messages wait behind it",
			about(time.Duration(q.AirtimeS*float64(time.Second))), about(time.Duration(q.WaitS*float64(time.Second))))
	}
	g := t.must(o.Target)
	if o.File == nil {
		return g.Send(o.Text, nil), nil
	}
	id := g.Send("", &group.File{Name: o.File.Name, Data: o.File.Data})
	if o.Text != "" {
		g.Send(o.Text, nil) // the wire has no captions
	}
	return id, nil
}

func (t groupTalk) retry(now time.Time, target string, m store.Message) error {
	t.must(target).Retry(now, group.Line{ID: m.ID, State: group.State(m.State)})
	return nil
}

func (t groupTalk) cancel(_ time.Time, target string, m store.Message) error {
	if err := t.must(target).Cancel(group.Line{ID: m.ID, State: group.State(m.State)}); err != nil {
		return refuse("%v", err)
	}
	return nil
}

func (t groupTalk) file(m store.Message) ([]byte, error) {
	data, _ := t.DB.Attachment(m.ID)
	return data, nil
}

func (t groupTalk) cleared(target string) { t.must(target).DiscardSent() }

func (e *Engine) mentionsUs(id int64, text string) bool {
	i := slices.IndexFunc(e.groups.List(), func(g *group.Group) bool { return g.ID == id })
	return i >= 0 && mentions(text, e.groups.List()[i].OwnName())
}
