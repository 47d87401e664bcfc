import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

import { expect } from '@playwright/test';
import { stringify } from 'yaml';

const root = join(import.meta.dirname, '../..');
export const built = (name: string) => join(root, 'build/release', name);
const drover = process.env.DROVER ?? built('drover');

export const repository = 'https://git.example.test/fleet.git';

/** A hub, a Git repository that starts as examples/, and `drover serve`. All of it is in one folder. */
export class Fleet {
  private readonly endings: (() => unknown)[] = [];

  constructor(readonly folder: string) {}

  /** `startHub` must leave the hub's kubeconfig at sandbox/kubeconfig. */
  static async start(startHub: (fleet: Fleet) => unknown): Promise<Fleet> {
    const fleet = new Fleet(mkdtempSync(join(tmpdir(), 'drover-console-')));
    try {
      cpSync(join(root, 'examples'), fleet.path('work'), { recursive: true });
      fleet.run('git', ['init', '-q', '--bare', '-b', 'main', fleet.path('fleet.git')]);
      fleet.git('init', '-q', '-b', 'main');
      fleet.commit({}, 'Add the fleet');
      await startHub(fleet);
      const flags = ['--listen', '127.0.0.1:0', '--poll', '1s', '--repo', `${repository}=${fleet.path('fleet.git')}`];
      fleet.keepRunning(drover, ['serve', ...flags, '--application-namespaces', 'team-*'], 'serve.log');
      await expect.poll(() => fleet.log, { timeout: 120_000 }).toContain('listening at');
    } catch (error) {
      await fleet.stop();
      throw error;
    }
    return fleet;
  }

  async stop() {
    for (const end of this.endings.toReversed()) await end();
    rmSync(this.folder, { recursive: true });
  }

  startSandbox(clusters: number) {
    const sandbox = (...words: string[]) => this.run(drover, ['sandbox', ...words, '--dir', this.path('sandbox')]);
    sandbox('up', '--clusters', String(clusters));
    this.endings.push(() => sandbox('down'));
    this.kubectl('config', 'set-context', 'hub', '--namespace', 'argocd');
  }

  /** Until the fleet is stopped. */
  keepRunning(program: string, words: string[], logName: string) {
    const log = openSync(this.path(logName), 'w');
    const child = spawn(program, words, { env: this.environment, stdio: ['ignore', log, log] });
    const ended = once(child, 'exit');
    this.endings.push(() => {
      child.kill();
      return ended;
    });
  }

  get log() {
    return readFileSync(this.path('serve.log'), 'utf8');
  }

  get url() {
    return /listening at (\S+)/.exec(this.log)?.[1] ?? '';
  }

  get adminPassword() {
    return atob(this.kubectl('get', 'secret/argocd-initial-admin-secret', '-ojsonpath={.data.password}'));
  }

  path(...parts: string[]) {
    return join(this.folder, ...parts);
  }

  /** In the hub's namespace argocd, unless `--context` names cluster01, cluster02 or cluster03. */
  kubectl(...words: string[]) {
    return this.run('kubectl', words);
  }

  /** Applies objects, or YAML text, to the hub. Their namespace is argocd unless they name one. */
  apply(...objects: (object | string)[]) {
    const text = objects.map((object) => (typeof object === 'string' ? object : stringify(object))).join('\n---\n');
    this.run('kubectl', ['apply', '--server-side', '--force-conflicts', '-f', '-'], text);
  }

  /** Writes files, or with null deletes them, and pushes that. Answers the commit. */
  commit(files: Record<string, string | null>, message = 'Change the fleet') {
    for (const [name, text] of Object.entries(files)) {
      const path = this.path('work', name);
      mkdirSync(dirname(path), { recursive: true });
      if (text === null) rmSync(path, { recursive: true });
      else writeFileSync(path, text);
    }
    this.git('add', '.');
    this.git('-c', 'user.name=Tests', '-c', 'user.email=tests@example.test', 'commit', '-qm', message);
    this.git('push', '-q', this.path('fleet.git'), 'main');
    return this.git('rev-parse', 'HEAD').trim();
  }

  /** Adds an Application that delivers the folder NAME of the repository to the namespace NAME on cluster01. */
  addApplication(name: string, spec: object = {}, namespace = 'argocd') {
    this.apply({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name, namespace },
      spec: {
        project: 'default',
        source: { repoURL: repository, targetRevision: 'main', path: name },
        destination: { name: 'cluster01', namespace: name },
        syncPolicy: { syncOptions: ['CreateNamespace=true'] },
        ...spec,
      },
    });
  }

  private git(...words: string[]) {
    return this.run('git', ['-C', this.path('work'), ...words]);
  }

  private get environment() {
    return { ...process.env, KUBECONFIG: this.path('sandbox/kubeconfig') };
  }

  private run(program: string, words: string[], input?: string) {
    return execFileSync(program, words, { input, env: this.environment, encoding: 'utf8', stdio: 'pipe' });
  }
}
