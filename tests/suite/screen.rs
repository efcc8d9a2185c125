//! The explorer without a terminal: keys go in, background work runs to its end, and a frame comes out.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use crossterm::event::{
    Event as Input, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use parking_lot::Mutex;
use planscope::base::diagnostic::Diagnostic;
use planscope::base::source::SourceFile;
use planscope::planner::explain::{self, Explanation, Query, RunEnvironment};
use planscope::planner::moved::{self, Refactoring, Untried};
use planscope::planner::plan::{
    self, CallStatus, Inputs, Mode, Options, Plan, PlanRequest, Progress,
};
use planscope::planner::review::Base;
use planscope::planner::team::Team;
use planscope::provider::Providers;
use planscope::session::{Description, SourceKind};
use planscope::tui::app::{App, Event};
use planscope::tui::plans::Source;
use planscope::tui::theme::Theme;
use planscope::tui::work::Effect;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use unicode_width::UnicodeWidthStr;

use crate::scenario::Scenario;

pub const SMALL: (u16, u16) = (80, 24);
pub const WIDE: (u16, u16) = (140, 36);
const READ_AT: SystemTime = SystemTime::UNIX_EPOCH;

type Planner = Arc<dyn Fn(&PlanRequest) -> Plan + Send + Sync>;

pub struct Screen {
    pub app: App,
    pub size: (u16, u16),
    pub theme: Theme,
    /// How long ago the cloud was read.
    pub age: Duration,
    /// While this is set, background work piles up.
    pub paused: bool,
    pub copied: Vec<String>,
    /// `main.tf:4`
    pub edited: Vec<String>,
    source: Arc<Fake>,
    waiting: Vec<Effect>,
    runtime: tokio::runtime::Runtime,
}

impl Screen {
    pub fn open(size: (u16, u16), planner: impl Fn(Mode) -> Plan + Send + Sync + 'static) -> Self {
        let mut screen = Self::paused(size, planner);
        screen.resume();
        screen
    }

    /// For a test in which more than the mode differs between plans.
    pub fn by_request(
        size: (u16, u16),
        planner: impl Fn(&PlanRequest) -> Plan + Send + Sync + 'static,
    ) -> Self {
        let mut screen = Self::paused(size, |_| unreachable!("it is replaced before it runs"));
        *screen.source.planner.lock() = Arc::new(planner);
        screen.resume();
        screen
    }

    /// The real planner runs beside the explorer, and [`Self::wait_for`] lets both go on.
    pub fn live(size: (u16, u16), scenario: &Scenario) -> Self {
        let screen = Self::paused(size, |_| unreachable!("the scenario is planned"));
        *screen.source.inputs.lock() = Some(scenario.inputs().unwrap());
        *screen.source.providers.lock() = Some(scenario.providers.clone());
        screen
    }

    /// Runs the background work side by side, and draws as the real loop does, until the screen passes the test.
    #[track_caller]
    pub fn wait_until(&mut self, mut test: impl FnMut(&str) -> bool) -> &mut Self {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            self.send(Event::Wake);
            for effect in self.waiting.drain(..) {
                if let Effect::Work(work) = effect {
                    self.runtime.spawn(work);
                }
            }
            let text = self.text();
            if test(&text) {
                return self;
            }
            assert!(Instant::now() < deadline, "it never came:\n{text}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Waits until one row holds all the texts.
    #[track_caller]
    pub fn wait_for(&mut self, texts: &[&str]) -> &mut Self {
        self.wait_until(|text| text.lines().any(|row| texts.iter().all(|it| row.contains(it))))
    }

    /// As it is before the first plan.
    pub fn paused(
        size: (u16, u16),
        planner: impl Fn(Mode) -> Plan + Send + Sync + 'static,
    ) -> Self {
        let source = Arc::new(Fake {
            planner: Mutex::new(Arc::new(move |it| planner(it.options.mode))),
            requests: Mutex::default(),
            providers: Mutex::default(),
            inputs: Mutex::default(),
            base: Mutex::default(),
            marks_file: Mutex::default(),
            team_file: Mutex::default(),
        });
        let mut screen = Self {
            app: App::new(source.clone(), Options::new(Mode::Normal)),
            size,
            theme: Theme::built_in("dark").unwrap().unwrap(),
            age: Duration::from_secs(130),
            paused: true,
            copied: Vec::new(),
            edited: Vec::new(),
            source,
            waiting: Vec::new(),
            runtime: tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .thread_stack_size(planscope::base::limits::STACK_BYTES)
                .build()
                .unwrap(),
        };
        screen.send(Event::Wake);
        screen
    }

    /// As a new run, which keeps its review marks in this file.
    pub fn keeping_marks(
        size: (u16, u16),
        file: &Path,
        planner: impl Fn(Mode) -> Plan + Send + Sync + 'static,
    ) -> Self {
        let mut screen = Self::paused(size, planner);
        *screen.source.marks_file.lock() = Some(file.into());
        screen.resume();
        screen
    }

    /// It applies from the next plan on.
    pub fn set_team_file(&mut self, text: &str) -> &mut Self {
        *self.source.team_file.lock() = text.into();
        self.send(Event::FilesChanged)
    }

    /// Without providers, `why` knows only what it would about a saved plan.
    pub fn explain_with(&mut self, providers: Arc<Providers>) {
        *self.source.providers.lock() = Some(providers);
    }

    pub fn set_base(&mut self, base: Base) {
        *self.source.base.lock() = Some(base);
    }

    pub fn resume(&mut self) -> &mut Self {
        self.paused = false;
        self.send(Event::Wake)
    }

    /// The user saves files, which from now on plan like this.
    pub fn save(&mut self, planner: impl Fn(Mode) -> Plan + Send + Sync + 'static) -> &mut Self {
        *self.source.planner.lock() = Arc::new(move |it| planner(it.options.mode));
        self.send(Event::FilesChanged)
    }

    /// What the explorer has asked for so far: modes to plan, `reload`, `refresh`, `why` and `probe`.
    pub fn requests(&self) -> Vec<&'static str> {
        self.source.requests.lock().clone()
    }

    /// Each character is a key. `\r` is enter, `\x1b` escape and `\x12` ctrl-r.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for letter in keys.chars() {
            let key = match letter {
                '\r' => KeyCode::Enter.into(),
                '\t' => KeyCode::Tab.into(),
                '\x1b' => KeyCode::Esc.into(),
                '\x7f' => KeyCode::Backspace.into(),
                ..' ' => KeyEvent::new(
                    KeyCode::Char((letter as u8 + 0x60).into()),
                    KeyModifiers::CONTROL,
                ),
                _ => KeyCode::Char(letter).into(),
            };
            self.send(Event::Input(Input::Key(key)));
        }
        self
    }

    pub fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) -> &mut Self {
        let mouse = MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE };
        self.send(Event::Input(Input::Mouse(mouse)))
    }

    pub fn click(&mut self, text: &str) -> &mut Self {
        let at = self.find(text);
        self.mouse(MouseEventKind::Down(MouseButton::Left), at)
    }

    pub fn send(&mut self, event: Event) -> &mut Self {
        self.waiting.extend(self.app.update(event, READ_AT + self.age));
        while !self.paused && !self.waiting.is_empty() {
            match self.waiting.remove(0) {
                Effect::Work(work) => self.runtime.block_on(work),
                Effect::Write(write) => write().unwrap(),
                Effect::Copy(text) => self.copied.push(text),
                Effect::Edit { file, line } => {
                    self.edited.push(format!("{}:{line}", file.display()))
                }
                Effect::Suspend | Effect::Quit => {}
            }
            self.waiting.extend(self.app.update(Event::Wake, READ_AT + self.age));
        }
        // Paging and the mouse go by the last frame.
        self.buffer();
        self
    }

    pub fn buffer(&mut self) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| self.app.draw(frame, &self.theme)).unwrap().buffer.clone()
    }

    pub fn text(&mut self) -> String {
        let buffer = self.buffer();
        let rows = buffer.content.chunks(self.size.0.max(1).into()).map(|cells| {
            let mut row = String::new();
            let mut covered = 0;
            for cell in cells {
                if covered == 0 {
                    row += cell.symbol();
                    covered = cell.symbol().width().max(1);
                }
                covered -= 1;
            }
            row.trim_end().to_owned()
        });
        rows.collect::<Vec<_>>().join("\n")
    }

    /// The column and row where a text first appears.
    #[track_caller]
    pub fn find(&mut self, wanted: &str) -> (u16, u16) {
        let text = self.text();
        let found = text
            .lines()
            .zip(0..)
            .find_map(|(row, y)| Some((row.split_once(wanted)?.0.width() as u16, y)));
        let Some(found) = found else { panic!("no `{wanted}` in:\n{text}") };
        found
    }

    /// Fails unless one row holds all the texts.
    #[track_caller]
    pub fn shows(&mut self, texts: &[&str]) -> &mut Self {
        let text = self.text();
        let fits = |row: &str| texts.iter().all(|it| row.contains(it));
        assert!(text.lines().any(fits), "no row with {texts:?} in:\n{text}");
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, unwanted: &str) -> &mut Self {
        let text = self.text();
        assert!(!text.contains(unwanted), "`{unwanted}` in:\n{text}");
        self
    }
}

struct Fake {
    planner: Mutex<Planner>,
    requests: Mutex<Vec<&'static str>>,
    providers: Mutex<Option<Arc<Providers>>>,
    /// If set, these are planned on the providers, and `planner` is not used.
    inputs: Mutex<Option<Arc<Inputs>>>,
    base: Mutex<Option<Base>>,
    marks_file: Mutex<Option<PathBuf>>,
    team_file: Mutex<String>,
}

#[async_trait]
impl Source for Fake {
    async fn plan(&self, request: &PlanRequest, progress: &Arc<Progress>) -> Plan {
        self.requests.lock().push(request.options.mode.name());
        let live = self.inputs.lock().clone().zip(self.providers.lock().clone());
        if let Some((inputs, providers)) = live {
            return plan::run(&inputs, &providers, request, progress).await;
        }
        let (planner, request) = (self.planner.lock().clone(), request.clone());
        // A scenario has a runtime of its own, which can't start inside this one.
        let mut plan = std::thread::spawn(move || planner(&request)).join().unwrap();
        // Timings would make every frame differ.
        for call in plan.instances.iter_mut().flat_map(|it| &mut it.calls) {
            if let CallStatus::Made { took, cached } = &mut call.status {
                (*took, *cached) = (Duration::from_millis(call.name.len() as u64), false);
            }
        }
        plan
    }

    async fn why(&self, plan: &Plan, query: &Query, progress: &Arc<Progress>) -> Explanation {
        self.requests.lock().push(if query.probe { "probe" } else { "why" });
        let providers = self.providers.lock().clone();
        explain::why(plan, providers.as_ref(), &RunEnvironment::default(), query, progress).await
    }

    fn base_name(&self) -> Option<String> {
        Some(self.base.lock().as_ref()?.name.clone())
    }

    async fn plan_base(&self, _: &Options, _: &Arc<Progress>) -> Option<Base> {
        self.base.lock().clone()
    }

    async fn moves(&self, plan: &Plan, progress: &Arc<Progress>) -> Result<Refactoring, Untried> {
        let providers = self.providers.lock().clone();
        moved::find(plan, providers.as_ref(), progress).await
    }

    fn describe(&self) -> Description {
        let (title, workspace) = ("shop/prod".into(), "default".into());
        Description { title, workspace, kind: SourceKind::Workspace, directory: Some("".into()) }
    }

    fn team(&self) -> Result<Team, Diagnostic> {
        Team::parse(&SourceFile::new(".planscope.toml", self.team_file.lock().clone()))
    }

    fn marks_file(&self, _: &str) -> Option<PathBuf> {
        self.marks_file.lock().clone()
    }

    fn read_at(&self, _: &Plan) -> Option<SystemTime> {
        Some(READ_AT)
    }

    fn reload(&self) {
        self.requests.lock().push("reload");
    }

    fn refresh(&self) {
        self.requests.lock().push("refresh");
        self.providers.lock().iter().for_each(|it| it.clear_reads());
    }
}
