// Package command is the one table of what the screen can do. Slash commands,
// the palette, completion, help and the panes' keys all go through it.
package command

import (
	"slices"
	"strings"
	"unicode"

	"roost/app/api"
	"roost/ui/internal/chat"
	"roost/ui/internal/dialog"
	"roost/ui/internal/session"
	"roost/ui/internal/text"
	"roost/ui/internal/widget"
)

type command struct {
	name   string // one word or two
	params []param
	help   string
	run    func(args []string) // one for each param; an optional one may be empty
}

// short are the commands that their second word alone also runs.
var short = []string{"group create", "group join", "group add", "group members", "group leave", "group remove",
	"group hide", "topic follow", "topic unfollow"}

// names returns the ways to type a command.
func (c command) names() []string {
	if _, second, _ := strings.Cut(c.name, " "); slices.Contains(short, c.name) {
		return []string{c.name, second}
	}
	return []string{c.name}
}

// param is an argument. The last one takes the rest of the line.
type param struct {
	name string
	// ask is the question for when it is missing. Without one it is optional.
	ask string
	// choices, given the arguments before it, are offered in a menu and by Tab.
	choices func(args []string) []string
	// none is the refusal for when there are no choices. Without one, a text is asked for.
	none string
	// file means that it is the path of a file to read, which is asked for with a file picker.
	file bool
}

// Table implements [session.Commands].
type Table struct {
	s        *session.Session
	chat     *chat.Pane
	showHelp func()
	commands []command

	askedOfSpore bool // whether to carry it on Reticulum's wires
}

// New returns the table.
func New(s *session.Session, conversation *chat.Pane, showHelp func()) *Table {
	t := &Table{s: s, chat: conversation, showHelp: showHelp}
	t.commands = slices.Concat(t.answerCommands(), t.chatCommands(), t.groupCommands(), t.sporeCommands(),
		t.mailCommands(), t.streamCommands(), t.peerCommands(), t.nodeCommands(), t.screenCommands())
	return t
}

func (c command) usage() string {
	usage := "/" + c.name
	for _, p := range c.params {
		if p.ask == "" {
			usage += " [" + p.name + "]"
		} else {
			usage += " " + p.name
		}
	}
	return usage
}

// Reference lists each command's usage and what it does.
func (t *Table) Reference() []widget.Fact {
	var facts []widget.Fact
	for _, c := range t.commands {
		facts = append(facts, widget.Fact{Label: c.usage(), Value: c.help})
	}
	return facts
}

// word splits off the first word, which double quotes let hold spaces.
func word(line string) (first, rest string) {
	line = strings.TrimLeftFunc(line, unicode.IsSpace)
	if quoted, ok := strings.CutPrefix(line, `"`); ok {
		if first, rest, ok := strings.Cut(quoted, `"`); ok {
			return first, rest
		}
	}
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		return line[:i], line[i:]
	}
	return line, ""
}

// find returns the command that a line starts with, and the rest of the line.
func (t *Table) find(line string) (command, string, bool) {
	first, afterFirst := word(line)
	second, afterSecond := word(afterFirst)
	for _, c := range t.commands {
		switch {
		case slices.Contains(c.names(), strings.ToLower(first)):
			return c, afterFirst, true
		case strings.EqualFold(c.name, first+" "+second):
			return c, afterSecond, true
		}
	}
	return command{}, "", false
}

func (c command) split(rest string) []string {
	args := make([]string, len(c.params))
	for i := range args {
		whole := strings.TrimSpace(rest)
		args[i], rest = word(rest)
		if i == len(args)-1 && strings.TrimSpace(rest) != "" {
			args[i] = whole
		}
	}
	return args
}

// Execute implements [session.Commands].
func (t *Table) Execute(line string) {
	const longName = 20 // anything longer in the place of a group is a voucher, whole or not
	c, rest, ok := t.find(line)
	switch near := t.starting(line); {
	case ok && len(c.params) == 0 && strings.TrimSpace(rest) != "":
		t.s.Refuse("/" + c.name + " takes no arguments.")
	case c.name == "group add" && len(strings.TrimSpace(rest)) > longName && !t.isListed(c.split(rest)[0]):
		groups := t.targets("group")(nil)
		t.gather(c, []string{text.If(len(groups) == 1, strings.Join(groups, "")), strings.TrimSpace(rest)}, false)
	case ok && t.leavesOutGroup(c, rest):
		t.gather(c, append([]string{t.chat.Target()}, command{params: c.params[1:]}.split(rest)...), false)
	case ok:
		t.gather(c, c.split(rest), false)
	case len(near) > 0:
		dialog.Choose(t.s, dialog.Menu{Title: "Commands", Items: t.items(near)})
	default:
		first, _ := word(line)
		t.s.Refuse("There is no such command as /" + text.Head(first, 30) +
			text.If(len(t.starting(first+" ")) > 0, " with that second word") +
			". Ctrl-K lists them; start with // to send a slash.")
	}
}

// leavesOutGroup reports whether a command about a member begins with the member, and so means the open group.
func (t *Table) leavesOutGroup(c command, rest string) bool {
	first, _ := word(rest)
	groups := t.targets("group")(nil)
	isFirst := func(group string) bool { return strings.EqualFold(group, first) }
	return len(c.params) > 1 && c.params[1].name == "MEMBER" && first != "" &&
		slices.Contains(groups, t.chat.Target()) && !slices.ContainsFunc(groups, isFirst)
}

func (t *Table) isListed(target string) bool {
	_, ok := t.s.Conversation(target)
	return ok
}

// Run implements [session.Commands].
func (t *Table) Run(name string, args ...string) { t.start(name, args, false) }

// Offer implements [session.Commands].
func (t *Table) Offer(name string, args ...string) { t.start(name, args, true) }

func (t *Table) start(name string, given []string, confirmLast bool) {
	c, _, ok := t.find(name)
	if !ok {
		panic("no command is named " + name)
	}
	args := make([]string, len(c.params))
	copy(args, given)
	t.gather(c, args, confirmLast)
}

// gather asks for the first argument that is missing, or else runs the command.
func (t *Table) gather(c command, args []string, confirmLast bool) {
	for i, p := range c.params {
		pasted := confirmLast && i == len(args)-1
		if p.ask == "" || args[i] != "" && !pasted {
			continue
		}
		answer := func(value string) {
			args := slices.Clone(args)
			args[i] = value
			t.gather(c, args, confirmLast && !pasted)
		}
		title := strings.TrimSpace("/" + c.name + " " + strings.Join(args[:i], " "))
		var items []dialog.Item
		if p.choices != nil && !pasted {
			for _, choice := range p.choices(args) {
				items = append(items, dialog.Item{Label: choice, Do: func() { answer(choice) }})
			}
		}
		switch {
		case len(items) == 1 && p.none != "" && i < len(args)-1 && (args[i+1] == "" || confirmLast):
			items[0].Do() // the next question's title names it
		case len(items) > 0:
			dialog.Choose(t.s, dialog.Menu{Title: title, Question: p.ask, Items: items,
				Selected: strings.TrimPrefix(t.chat.Target(), "#")})
		case p.none != "":
			t.s.Refuse(p.none)
		case p.file:
			dialog.Browse(t.s, dialog.Files{Title: title, Question: p.ask, Submit: answer})
		default:
			dialog.Ask(t.s, dialog.Prompt{Title: title, Question: p.ask, Value: strings.TrimSpace(args[i]),
				Submit: answer})
		}
		return
	}
	c.run(args)
}

// starting returns the commands whose names start with what was typed.
func (t *Table) starting(typed string) []command {
	typed = strings.ToLower(typed)
	return slices.DeleteFunc(slices.Clone(t.commands), func(c command) bool {
		return !slices.ContainsFunc(c.names(), func(name string) bool { return strings.HasPrefix(name, typed) })
	})
}

// Suggest implements [session.Commands].
func (t *Table) Suggest(line string) []session.Suggestion {
	var all []session.Suggestion
	c, rest, ok := t.find(line)
	if !ok || rest == "" {
		near := t.starting(line)
		for _, c := range near {
			s := session.Suggestion{Line: c.name + " ", Label: "/" + c.name, Help: c.help}
			if len(near) == 1 {
				s.Label = c.usage()
			}
			all = append(all, s)
		}
		return all
	}
	partial := line[strings.LastIndexAny(line, " \n")+1:]
	done := c.split(strings.TrimSuffix(rest, partial))
	if i := slices.Index(done, ""); i >= 0 && c.params[i].choices != nil {
		for _, choice := range c.params[i].choices(done) {
			if strings.HasPrefix(strings.ToLower(choice), strings.ToLower(partial)) {
				quote := text.If(strings.Contains(choice, " "), `"`)
				completed := strings.TrimSuffix(line, partial) + quote + choice + quote + " "
				all = append(all, session.Suggestion{Line: completed, Label: choice})
			}
		}
	}
	return append([]session.Suggestion{{Label: c.usage(), Help: c.help}}, all...)
}

func (t *Table) items(commands []command) []dialog.Item {
	var items []dialog.Item
	for _, c := range commands {
		items = append(items, dialog.Item{Label: "/" + c.name, Detail: c.help, Do: func() { t.Run(c.name) }})
	}
	return items
}

// Palette opens the menu of commands and, if asked, of conversations before them.
func (t *Table) Palette(withConversations bool) {
	var items []dialog.Item
	for _, c := range t.s.Conversations {
		if withConversations {
			unread := text.If(c.Unread > 0, chat.Badge(c.Unread, false)+" unread")
			items = append(items, dialog.Item{Label: c.Target, Detail: text.Dots(c.Kind, unread), Do: func() {
				t.chat.Open(c.Target)
			}})
		}
	}
	dialog.Choose(t.s, dialog.Menu{
		Title: "Commands" + text.If(len(items) > 0, " and conversations"),
		Items: append(items, t.items(t.commands)...),
		Typed: func(typed string) (dialog.Item, bool) {
			line := strings.TrimPrefix(typed, "/")
			c, rest, ok := t.find(line)
			isShort := slices.Contains(c.names()[1:], strings.ToLower(strings.TrimSpace(line)))
			return dialog.Item{Label: c.usage(), Detail: c.help, Do: func() { t.Execute(line) }},
				ok && (isShort || strings.TrimSpace(rest) != "")
		},
	})
}

// targets returns the conversations of a kind, or of all kinds.
func (t *Table) targets(kind string) func([]string) []string {
	return func([]string) []string {
		var names []string
		for _, c := range t.s.Conversations {
			if kind == "" || c.Kind == kind {
				names = append(names, strings.TrimPrefix(c.Target, text.If(kind == "topic", "#")))
			}
		}
		return names
	}
}

func (t *Table) screenCommands() []command {
	show := func(name, what string, pane session.PaneID) command {
		return command{name, nil, "go to the list of " + what, func([]string) { t.s.Show(pane) }}
	}
	pane := param{name: "PANE", ask: "Which pane?", choices: func([]string) []string { return session.PaneNames[:] }}
	return []command{
		show("stream list", "streams", session.Streams), show("topic list", "topics", session.Topics),
		show("peers", "peers", session.Peers), show("traffic", "packets", session.Traffic),
		{"pane", []param{pane}, "go to a pane", t.showPane},
		{"help", nil, "keys, marks and commands", func([]string) { t.showHelp() }},
		{"quit", nil, "leave the screen", func([]string) { dialog.Quit(t.s) }},
	}
}

func (t *Table) showPane(a []string) {
	for i, name := range session.PaneNames {
		if strings.EqualFold(a[0], name) || a[0] == string(rune('1'+i)) {
			t.s.Show(session.PaneID(i))
			return
		}
	}
	t.s.Refuse("The panes are " + strings.Join(session.PaneNames[:], ", ") + ".")
}

// consent runs an operation that the node may want confirmed, and says when it is done.
func consent[A any](t *Table, op api.Op[A, api.None], args *A, confirmed *bool, success string) {
	dialog.Consent(t.s, op, args, confirmed, func(api.None) { t.s.Say(success) })
}
