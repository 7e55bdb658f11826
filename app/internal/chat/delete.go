package chat

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/engine"
	"roost/app/internal/words"
	"roost/store"
)

const (
	// stepGap leaves other turns room between the steps of a large deletion.
	stepGap = 20 * time.Millisecond
	// readerGap is between tries to empty the log while something reads it.
	readerGap = 200 * time.Millisecond
	// expiryGap is between looks for messages that have expired.
	expiryGap = time.Minute
)

// atOnce is a time that is always due.
var atOnce = time.Unix(0, 1)

func (h *Chat) deleteMessage(_ time.Time, d api.Deletion) (api.None, error) {
	m, c, err := h.message(api.MessageID{ID: d.ID})
	switch {
	case err != nil:
		return api.None{}, err
	case m.OnItsWay():
		return api.None{}, words.Refuse("message %d is still on its way; cancel it first", m.ID)
	case !d.Confirmed:
		what := fmt.Sprint("message ", m.ID)
		if start := api.CleanLine(cmp.Or(m.Text, m.FileName)); start != "" {
			what += fmt.Sprintf(" (%.40s)", start)
		}
		if kind, ok := h.byKind[c.Kind].(Repeater); ok && kind.Repeats(m.ID) {
			what += ", which has no receipt yet and is then not sent again,"
		}
		return api.None{}, words.Remind("this deletes %s from this node; others keep their copies", what)
	}
	h.forget(c, m)
	return api.None{}, nil
}

func (h *Chat) forget(c store.Conversation, m store.Message) {
	if kind, ok := h.byKind[c.Kind].(Forgetter); ok {
		kind.Forget(c.Target, m)
	}
	h.db.DeleteMessage(m.ID)
}

func (h *Chat) expiry(_ time.Time, t api.Target) (api.Expiry, error) {
	c, err := h.conversation(t.Target)
	return api.Expiry{Target: t.Target, Seconds: int64(c.Expiry.Seconds())}, err
}

func (h *Chat) setExpiry(_ time.Time, e api.Expiry) (api.None, error) {
	c, err := h.conversation(e.Target)
	if err != nil {
		return api.None{}, err
	}
	if c.ID == 0 && strings.HasPrefix(c.Target, "#") && h.likely(e.Target) != "" { // any name is a topic
		return api.None{}, h.withLikely(words.Refuse("you do not follow %s", c.Target), e.Target)
	}
	if e.Seconds != 0 && (e.Seconds < int64(expiryGap.Seconds()) || e.Seconds > int64(api.MaxExpiry.Seconds())) {
		return api.None{}, words.Misuse("history can expire after a minute to ten years, or never")
	}
	c.Expiry = time.Duration(e.Seconds) * time.Second
	if !e.Confirmed && len(h.expired(c)) > 0 {
		return api.None{}, words.Remind("this deletes the messages older than %s from this node now, read or not",
			words.About(c.Expiry))
	}
	if c.ID == 0 {
		c.ID = h.AddConversation(c.Target, c.Kind)
	}
	h.db.SaveMarks(c)
	h.sweeper.expireAt = atOnce
	return api.None{}, nil
}

// expired returns the IDs of the first few messages that are past a conversation's expiry.
func (h *Chat) expired(c store.Conversation) []int64 {
	if c.Expiry == 0 {
		return nil
	}
	spared := func(int64) bool { return false }
	if kind, ok := h.byKind[c.Kind].(Repeater); ok {
		spared = kind.Repeats
	}
	wall := h.turn.Wall()
	return h.db.Expired(c.ID, engine.EarliestDate, wall.Add(-c.Expiry), wall.Add(24*time.Hour), spared)
}

// Deleting reports whether messages that were deleted, or have expired, still have rows.
func (h *Chat) Deleting() bool {
	for _, c := range h.db.Conversations() {
		if len(h.expired(c)) > 0 {
			return true
		}
	}
	return h.db.Purging()
}

// Machines returns the one that deletes.
func (h *Chat) Machines() []engine.Machine { return []engine.Machine{h.sweeper} }

// sweeper takes the steps of large deletions, and deletes what expires.
type sweeper struct {
	chat     *Chat
	stepAt   time.Time // while the database is erasing
	expireAt time.Time // zero while nothing can expire
}

func newSweeper(h *Chat) *sweeper { return &sweeper{chat: h, stepAt: atOnce, expireAt: atOnce} }

func (s *sweeper) Wake() time.Time {
	if s.chat.db.Erasing() && (s.expireAt.IsZero() || s.stepAt.Before(s.expireAt)) {
		return s.stepAt
	}
	return s.expireAt
}

func (s *sweeper) Tick(now time.Time) {
	s.stepAt = now.Add(stepGap)
	if !s.expireAt.IsZero() && !s.expireAt.After(now) {
		s.expire(now)
	} else if !s.chat.db.Sweep() {
		s.stepAt = now.Add(readerGap) // each commit tries
	}
}

func (s *sweeper) expire(now time.Time) {
	h := s.chat
	s.expireAt = time.Time{}
	for _, c := range h.db.Conversations() {
		if c.Expiry != 0 {
			s.expireAt = now.Add(expiryGap)
		}
		ids := h.expired(c)
		for _, id := range ids {
			if m, found := h.db.Message(id); found {
				h.forget(c, m)
			}
		}
		if len(ids) > 0 {
			s.expireAt = now.Add(stepGap)
			return
		}
	}
}
