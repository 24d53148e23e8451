// Holds the order of the folders in src/. README.md says what belongs in each.

/** From the top down. A folder imports itself and those in later rows, but none beside it in its own row. */
const stack = [
  ['app'],
  ['pages'],
  ['frames'],
  ['alerts', 'dashboards'],
  ['telemetry'],
  ['charts', 'editor'],
  ['components'],
  ['api'],
  ['lib', 'styles'],
];

const inFolders = (folders) => `^src/(?:${folders.join('|')})/`;

const importsPointDown = stack.flatMap((row, level) =>
  row.map((folder) => ({
    name: 'imports-point-down',
    comment: 'Move what is shared to a lower folder. The stack is in .dependency-cruiser.js.',
    from: { path: inFolders([folder]) },
    to: { pathNot: [inFolders([folder, ...stack.slice(level + 1).flat()]), '^node_modules/'] },
  })),
);

const rules = [
  ...importsPointDown,
  {
    name: 'pages-are-separate',
    comment: 'Move what two pages share to a folder below pages/.',
    from: { path: '^src/pages/([^/]+)' },
    to: { path: '^src/pages/', pathNot: '^src/pages/$1/' },
  },
  {
    name: 'no-cycle',
    comment: 'Imports of types and lazy imports count too. Move what both files need to a third.',
    from: {},
    to: { circular: true },
  },
  {
    name: 'folder-is-in-the-stack',
    comment: 'Give the folder a place in the stack in .dependency-cruiser.js, and a line in README.md.',
    from: {},
    // Only a rule that counts dependents is about a file itself. This count takes in every file.
    module: {
      path: '^src/',
      pathNot: [inFolders(stack.flat()), '^src/main\\.tsx$'],
      numberOfDependentsLessThan: 100,
    },
  },
  {
    name: 'no-dead-file',
    comment: 'Nothing that main.tsx loads imports this file. Delete it.',
    from: { path: '^src/main\\.tsx$' },
    to: { path: '^src/', pathNot: '\\.test\\.ts$', reachable: false },
  },
];

export default {
  forbidden: rules.map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      extensions: ['.ts', '.tsx', '.d.ts', '.js'],
      exportsFields: ['exports'],
      conditionNames: ['import', 'default'],
    },
  },
};
