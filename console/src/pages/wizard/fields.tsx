import { Checkbox, FormGroup, FormHelperText, HelperText, HelperTextItem, TextInput } from '@patternfly/react-core';
import type { ReactNode } from 'react';

import type { Choices, Draft, Problems } from './draft';

/** What each step works on. */
export interface Editor {
  draft: Draft;
  choices: Choices;
  change: (changes: Partial<Draft>) => void;
  /** Only those that it is time to show. */
  problems: Problems;
}

type KeysOf<T> = { [Key in keyof Draft]: Draft[Key] extends T ? Key : never }[keyof Draft];

export function Help({ id, problem, children }: { id?: string; problem?: string; children?: ReactNode }) {
  if (!problem && !children) return null;
  return (
    <FormHelperText>
      <HelperText id={id}>
        <HelperTextItem variant={problem ? 'error' : 'default'}>{problem ?? children}</HelperTextItem>
      </HelperText>
    </FormHelperText>
  );
}

export function Suggestions({ id, texts }: { id: string; texts: string[] }) {
  return (
    <datalist id={id}>
      {texts.map((text) => (
        <option key={text} value={text} />
      ))}
    </datalist>
  );
}

interface TextProps {
  editor: Editor;
  name: KeysOf<string>;
  label: string;
  isRequired?: boolean;
  placeholder?: string;
  suggestions?: string[];
  /** A line of help. */
  children?: ReactNode;
}

export function TextField({ editor, name, label, isRequired, placeholder, suggestions = [], children }: TextProps) {
  const problem = editor.problems[name];
  const hasSuggestions = suggestions.length > 0;
  return (
    <FormGroup label={label} fieldId={name} isRequired={isRequired}>
      <TextInput
        id={name}
        isRequired={isRequired}
        autoComplete="off"
        spellCheck={false}
        placeholder={placeholder}
        list={hasSuggestions ? `${name}-suggestions` : undefined}
        aria-describedby={(problem ?? children) ? `${name}-help` : undefined}
        validated={problem ? 'error' : 'default'}
        value={editor.draft[name]}
        onChange={(_, text) => editor.change({ [name]: text })}
      />
      {hasSuggestions && <Suggestions id={`${name}-suggestions`} texts={suggestions} />}
      <Help id={`${name}-help`} problem={problem}>
        {children}
      </Help>
    </FormGroup>
  );
}

interface SwitchProps {
  editor: Editor;
  name: KeysOf<boolean>;
  label: string;
  isDisabled?: boolean;
  children: ReactNode;
}

export function CheckField({ editor, name, label, isDisabled, children }: SwitchProps) {
  return (
    <Checkbox
      id={name}
      label={label}
      description={children}
      isDisabled={isDisabled}
      isChecked={editor.draft[name] && !isDisabled}
      onChange={(_, isChecked) => editor.change({ [name]: isChecked })}
    />
  );
}
