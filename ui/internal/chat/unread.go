package chat

import (
	"math"
	"slices"
	"time"

	"roost/app/api"
	"roost/ui/internal/session"
)

// news is what a visit to a conversation knows of its new messages. The node keeps each new until told it was seen.
type news struct {
	ruleAbove int64          // the message above which the "new" rule is drawn
	late      map[int64]bool // were new, and stand above a message that came before them
	told      []int64        // the last that the node was told of
	sought    int64          // the first new message, as known when the window was asked for
}

func (h *history) noteLateLines() {
	earliest := int64(math.MaxInt64)
	for _, m := range slices.Backward(h.messages) {
		if m.New && m.Cursor > earliest {
			if h.late == nil {
				h.late = map[int64]bool{}
			}
			h.late[m.ID] = true
		}
		earliest = min(earliest, m.Cursor)
	}
}

// newsDirection returns an arrow towards the first new message, or nothing if none is known to be out of view.
func (h *history) newsDirection() string {
	first := h.conversation().FirstUnread
	start, end := h.rowsOf(first)
	inWindow := start < end
	switch {
	case first == 0 || slices.Contains(h.told, first) || !inWindow && first != h.sought:
		return ""
	case inWindow && start >= h.top+h.height, !inWindow && h.newer:
		return "↓"
	case !inWindow || end <= h.top:
		return "↑"
	}
	return ""
}

// inView reports whether the user can be reading the open conversation.
func (p *Pane) inView() bool { return p.s.Pane == session.Chat && !p.s.Away && len(p.s.Dialogs) == 0 }

// noteNews takes a fresh count of the open conversation.
func (p *Pane) noteNews(before, c api.Conversation) {
	h := p.history
	if c.FirstUnread == 0 {
		return
	}
	if before.Unread == 0 && (!p.inView() || h.anchor != 0) {
		h.ruleAbove, h.rows = c.FirstUnread, nil
	}
	p.missed = p.missed || !p.inView()
	if p.s.Pane == session.Chat && c.FirstUnread != h.sought && h.index(c.FirstUnread) < 0 {
		h.load() // only that tells one that is out of the window from one that has just come
	}
}

// resume takes a user who comes back to the first message that they missed.
func (p *Pane) resume() {
	if !p.missed || !p.inView() {
		return
	}
	p.missed = false
	if first := p.history.conversation().FirstUnread; first != 0 && p.history.anchor == 0 && !p.browsing {
		p.history.jump(first)
	}
}

// markSeen tells the node of the new messages that are on the screen.
func (p *Pane) markSeen() {
	h := p.history
	if !p.inView() || p.s.Offline {
		return
	}
	var seen []int64
	for _, r := range h.rowsInView() {
		if r.message.New && !slices.Contains(seen, r.message.ID) {
			seen = append(seen, r.message.ID)
		}
	}
	if !slices.ContainsFunc(seen, func(id int64) bool { return !slices.Contains(h.told, id) }) {
		return
	}
	h.told = seen
	session.Write(p.s, api.Mark, api.Marks{Target: p.target, Seen: seen}, func(_ api.None, err error) {
		if err != nil {
			const rest = 10 * time.Second // or a full disk would be asked at every drawing
			p.s.After(rest, func() { h.told = nil })
			return
		}
		p.s.Stale = true
	})
}

// end shows the newest message or, if that is shown, counts all that is above it as seen.
func (p *Pane) end() {
	h := p.history
	c := h.conversation()
	if h.anchor != 0 || c.Unread == 0 {
		h.jump(0)
		return
	}
	h.ruleAbove, h.rows = 0, nil
	last := c.LastID
	for _, m := range h.messages {
		last = max(last, m.Cursor)
	}
	session.Call(p.s, api.Mark, api.Marks{Target: p.target, LastRead: &last}, func(api.None) {})
}

// goToNews shows the first new message, here or else in another conversation.
func (p *Pane) goToNews() {
	p.Rest()
	if first := p.history.conversation().FirstUnread; first != 0 {
		p.history.jump(first)
		return
	}
	i := slices.IndexFunc(p.s.Conversations, func(c api.Conversation) bool { return Counted(c) > 0 })
	if i < 0 {
		p.s.Say("Nothing is new.")
		return
	}
	p.switchTo(p.s.Conversations[i].Target)
}

// Counted returns how many of a conversation's new messages ask for attention.
func Counted(c api.Conversation) int {
	if c.Muted && c.Mentions == 0 {
		return 0
	}
	return c.Unread
}

func (p *Pane) notify(list []api.Conversation) {
	const (
		attention = 30 * time.Second // someone who typed this lately is looking
		mostNew   = 1000             // the node counts no further
	)
	for _, c := range list {
		if !p.loaded || c.Unread == 0 {
			continue
		}
		old, _ := p.s.Conversation(c.Target)
		looking := c.Target == p.target && p.inView() && p.s.Now().Sub(p.touched) < attention
		fresh := c.Unread > old.Unread || c.FirstUnread > old.LastID || c.Unread == mostNew && c.LastID > old.LastID
		if !looking && (fresh && !c.Muted || c.Mentions > old.Mentions) {
			p.s.Notify(c.Target)
			return
		}
	}
}
